FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/packages.txt ./
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends <packages.txt

COPY CMakeLists.txt ./
COPY proto proto
COPY core core
COPY server server
COPY client client
RUN --mount=type=cache,target=/ccache \
    cmake -S . -B /build -G Ninja -DKNN_TESTS=OFF -DKNN_INSTALL=OFF -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
 && CCACHE_DIR=/ccache ninja -C /build -j "$(nproc)" knnd knn \
 && install -D --strip -t /out/bin /build/bin/knnd /build/bin/knn \
 && rm -r /build

# The packages of the libraries that the programs link.
RUN objdump -p /out/bin/* | awk '$1 == "NEEDED" { print "*-linux-gnu*/" $2 }' | xargs dpkg-query --search \
  | cut -d : -f 1 | sort -u >/out/packages.txt

FROM debian:12-slim
COPY --from=build /out/packages.txt /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends ca-certificates </tmp/packages.txt \
 && apt-get clean \
 && rm -r /tmp/packages.txt /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-create-home --home-dir /data --shell /usr/sbin/nologin knn \
 && install -d -o knn -g knn -m 700 /data
COPY --from=build /out/bin/ /usr/local/bin/
COPY --chmod=755 deploy/health.sh /usr/local/bin/knnd-health
RUN knnd --version && knn --version

# A number, so that an orchestrator can tell that it is not root.
USER 10001:10001
ENV KNND_DATA_DIR=/data KNND_LISTEN=0.0.0.0:7560
VOLUME /data
EXPOSE 7560
# A start loads every collection, and after an upgrade builds their indexes, which takes a while for large ones.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["knnd-health"]
CMD ["knnd"]
