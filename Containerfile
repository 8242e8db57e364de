# "make image" builds the static binary first. It needs no C library, shell or CA bundle: a pod is given the cluster's CA.
FROM scratch
COPY dist/costatus /costatus
COPY manifests/bundles /bundles
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/costatus"]
CMD ["run", "--bundles=/bundles", "--listen=[::]:9744"]
