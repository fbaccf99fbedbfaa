"""Retains an uploader's or recorder's audio for the session. Streamlit clears both when they are unmounted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import streamlit as st

from pages.components.text import escape_markdown, format_count

if TYPE_CHECKING:
    from pages.components.audio_sources import NamedAudio

# Draws a widget from its key and its `on_change` callback, and returns the audio inputs in it.
type AudioWidget = Callable[[str, Callable[[], None]], list[NamedAudio]]


@dataclass
class RetainedInput:
    """The state of one input widget. `restored_audio` comes from an earlier mount of the widget."""

    key: str
    widget_audio: list[NamedAudio] = field(default_factory=list)
    restored_audio: list[NamedAudio] = field(default_factory=list)
    generation: int = 0

    @property
    def audio_inputs(self) -> list[NamedAudio]:
        widget_keys = {audio.key for audio in self.widget_audio}
        return [audio for audio in self.restored_audio if audio.key not in widget_keys] + self.widget_audio

    def clear(self) -> None:
        self.widget_audio = []
        self.restored_audio = []
        # Only a new key empties the widget.
        self.generation += 1

    def _remove_restored_audio(self) -> None:
        self.restored_audio = []

    def select_audio(
        self, widget: AudioWidget, *, append: bool = False, on_change: Callable[[], None] | None = None
    ) -> list[NamedAudio]:
        """Draw `widget` and return all audio inputs. New ones replace `restored_audio`, unless `append` is set."""

        def handle_change() -> None:
            self.widget_audio = []
            if not append:
                self.restored_audio = []
            if on_change:
                on_change()

        with st.container(gap="xsmall"):
            widget_audio = widget(f"{self.key}-widget-{self.generation}", handle_change)
            # Empty without a change event: the widget was unmounted.
            if not widget_audio:
                self.restored_audio = self.audio_inputs
            self.widget_audio = widget_audio
            if self.restored_audio:
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.caption(f"From earlier: {format_audio_inputs(self.restored_audio)}", width="stretch")
                    st.button(
                        "Remove",
                        f"{self.key}-remove",
                        icon=":material/close:",
                        type="tertiary",
                        on_click=self._remove_restored_audio,
                    )
        return self.audio_inputs


def get_retained_input(key: str) -> RetainedInput:
    retained_input: RetainedInput = st.session_state.setdefault(f"retained-{key}", RetainedInput(key))
    return retained_input


def format_audio_inputs(audio_inputs: list[NamedAudio]) -> str:
    """Return Markdown with the name of a single input, or else the file count."""
    return (
        escape_markdown(audio_inputs[0].name)
        if len(audio_inputs) == 1
        else format_count(len(audio_inputs), "file")
    )
