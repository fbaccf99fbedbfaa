
# Appended to the Dockerfile for a Hugging Face Space.
# The Space's page shows the app in a frame from another site, where uploads need a partitioned cookie.
ENV STREAMLIT_SERVER_XSRF_COOKIE_SAME_SITE=none \
    STREAMLIT_SERVER_XSRF_COOKIE_PARTITIONED=true \
    FORWARDED_ALLOW_IPS=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,127.0.0.0/8
# A Space has no terminal, so the sign-in link goes to its log.
CMD ["sh", "-c", "earmark sign-in && exec earmark serve --host 0.0.0.0 --port 8501 --no-tls --no-browser"]
