# The same two images as `make images` packs, for a machine that has Docker or Podman and is not Debian 12.
# They are for one architecture, and have no SBOM.
#
#   podman build --target operator --tag registry.example.com/refit-operator:v0.1.0 .
#   podman build --target agent --tag registry.example.com/refit-agent:v0.1.0 .

FROM docker.io/library/debian:12 AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
COPY . /src
WORKDIR /src
RUN make images
RUN for name in operator agent; do \
      image=$(umoci list --layout build/images | grep "/refit-$name:") && \
      umoci raw unpack --rootless --image "build/images:$image" "/$name" || exit 1; \
    done

FROM scratch AS agent
COPY --from=build /agent /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ENTRYPOINT ["/usr/local/bin/refit-agent"]

FROM scratch AS operator
COPY --from=build /operator /
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/refit-operator"]
