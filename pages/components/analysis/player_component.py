"""Components that show server-rendered HTML and control the page's audio player."""

from collections.abc import Callable
from string import Template

import streamlit as st

_MOUNT_SCRIPT = Template("""
function replaceHtml(holder, html) {
  holder.innerHTML = html;
}

export default function ({ data, parentElement }) {
  const holder = parentElement.querySelector(".holder");
  // The server has escaped every text in `data`. Unchanged markup stays, and with it the focus and the open lists.
  if (holder.shownHtml !== data.html) $update_function(holder, (holder.shownHtml = data.html));
  const root = holder.firstElementChild;
  // Streamlit calls this again for new data, and runs only the last call's cleanup.
  if (holder.connectedRoot !== root) {
    holder.disconnect?.();
    holder.disconnect = $connect_function(root, () => document.querySelector(".st-key-player audio"));
    holder.connectedRoot = root;
  }
  return () => {
    holder.disconnect();
    holder.connectedRoot = undefined;
  };
}
""")


def create_player_component(
    name: str, *, css: str, js: str, connect_function: str, update_function: str = "replaceHtml"
) -> Callable[[str], None]:
    """Return a function that draws HTML with one root element.

    `js` defines `connect_function(root, getPlayer)`, which returns its cleanup, and `update_function(holder, html)`.
    """
    mount_script = _MOUNT_SCRIPT.substitute(
        connect_function=connect_function, update_function=update_function
    )
    mount_component = st.components.v2.component(
        name, html='<div class="holder"></div>', css=css, js=js + mount_script
    )

    def show_html(html: str) -> None:
        mount_component(data={"html": html}, key=f"{name}-component")

    return show_html
