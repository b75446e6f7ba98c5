name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - name: Name the image after the repository
        run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - run: make dist-check dist
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Push the image and publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tags=(--tag "$IMAGE:$VERSION") options=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then options+=(--prerelease); else tags+=(--tag "$IMAGE:latest"); fi
          docker buildx build --platform linux/amd64,linux/arm64 --build-arg "VERSION=$VERSION" "${tags[@]}" --push .
          gh release create "$VERSION" dist/* "${options[@]}"
