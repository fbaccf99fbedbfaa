"""Starlette routes that run beside the Streamlit pages. Each route does its own authorization."""
