"""A minimal Streamlit page that redraws a Plotly chart, used as the peer."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

cycles = st.toggle("Faster") + st.slider("Cycles", 1, 100)
st.plotly_chart(go.Figure(go.Scatter(y=np.sin(np.linspace(0, 2 * np.pi * cycles, 100)))), key="chart")
