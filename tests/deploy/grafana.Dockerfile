# Idles in place of the image grafana, so that the whole stack can start.
FROM debian:12-slim
STOPSIGNAL SIGKILL
CMD ["sleep", "infinity"]
