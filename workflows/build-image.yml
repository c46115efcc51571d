# Builds the Action's image into your own private registry, so that jobs pull it instead of building it.
name: ccx-loop image

on:
  workflow_dispatch: # run it again whenever the Action's version changes

permissions: {}

jobs:
  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # the image
    steps:
      - name: Keep the image private
        if: ${{ !github.event.repository.private }}
        run: |
          echo "::error::The image holds Claude Code, which is not yours to publish. Run this in a private repository."
          exit 1
      - uses: actions/checkout@v7
        with:
          repository: OWNER.invalid/ccx-loop
          ref: v1 # the same as in the workflow that uses the image
          persist-credentials: false
      - name: Log in to the image's registry
        env:
          IMAGE: ${{ vars.CCX_IMAGE }}
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_TOKEN: ${{ github.token }} # for GitHub's own registry; any other needs its own user and secret
        run: |
          : "${IMAGE:?Set the repository variable CCX_IMAGE to REGISTRY/OWNER/NAME:TAG}"
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_TOKEN"
      - name: Build and push
        env:
          IMAGE: ${{ vars.CCX_IMAGE }}
          APT_PACKAGES: "" # more Debian packages, separated by spaces
        run: |
          docker build --build-arg APT_PACKAGES --tag "$IMAGE" .
          docker push "$IMAGE"
