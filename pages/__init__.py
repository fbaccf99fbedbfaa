"""The Streamlit pages, one script for each."""
