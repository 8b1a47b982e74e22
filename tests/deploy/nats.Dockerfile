# Debian's NATS server, in place of the image nats. The context is the folder that holds the program.
FROM debian:12-slim
COPY nats-server /usr/local/bin/
