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
      - run: make dist-check
      - run: make dist DOWNLOAD_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION"
      - name: Push the image and publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tags=("$VERSION") options=(--verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then options+=(--prerelease); else tags+=(latest); fi
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "${tags[@]}"; do
            skopeo copy --all "oci-archive:dist/machine-api-provider-cloudscale_${VERSION}_image.tar" "docker://$IMAGE:$tag"
          done
          gh release create "$VERSION" dist/* "${options[@]}"
