# Earmark behind Caddy, which gets and renews the certificate. DOMAIN and any EARMARK_ settings go in the file .env.
name: earmark

services:
  earmark:
    build:
      context: .
      args:
        EARMARK_TRANSCRIBER: ${EARMARK_TRANSCRIBER:-small}
    env_file: .env
    environment:
      EARMARK_PUBLIC_URL: https://${DOMAIN:?Write a line such as DOMAIN=lab.example into the file .env}
      # No port is published, so only Caddy connects, and it replaces the X-Forwarded headers that a client sends.
      FORWARDED_ALLOW_IPS: "*"
    volumes:
      - store:/data
    init: true
    restart: unless-stopped

  caddy:
    image: docker.io/library/caddy:2
    environment:
      DOMAIN: ${DOMAIN}
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro,z
      - certificates:/data
    restart: unless-stopped

volumes:
  store:
  certificates:
