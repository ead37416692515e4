// Image writes the OCI image of a release as a layout folder, with no container
// engine and no base image. Time zones are in the binary.
//
// usage: image VERSION OUT ARCH=FOLDER...
//
// Each FOLDER holds the binary and the licences for one architecture.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the ID that distroless images call nonroot.
const user = 65532

// config matches deploy/Dockerfile.
var config = v1.Config{
	Entrypoint:   []string{"/usr/bin/stagger"},
	Cmd:          []string{"proxy", "--config", "/etc/stagger/proxy.yaml", "--listen", ":8080"},
	ExposedPorts: map[string]struct{}{"8080/tcp": {}},
	User:         "65532:65532",
	Env:          []string{"PATH=/usr/bin", "STATE_DIRECTORY=/var/lib/stagger"},
	Volumes:      map[string]struct{}{"/var/lib/stagger": {}},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: image VERSION OUT ARCH=FOLDER...")
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal("image: ", err)
	}
}

func write(version, out string, builds []string) error {
	var index v1.ImageIndex = empty.Index
	for _, build := range builds {
		arch, folder, _ := strings.Cut(build, "=")
		platform := v1.Platform{OS: "linux", Architecture: arch}
		image, err := imageOf(folder, platform)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	path, err := layout.Write(out, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": version}))
}

func imageOf(folder string, platform v1.Platform) (v1.Image, error) {
	files, err := rootFiles(folder)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON), layer)
}

// rootFiles returns the image's whole file system as a tar archive.
func rootFiles(folder string) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, dir := range []string{"etc", "etc/ssl", "etc/ssl/certs", "usr", "usr/bin", "usr/share", "usr/share/doc", "usr/share/doc/stagger", "var", "var/lib"} {
		_ = w.WriteHeader(&tar.Header{Name: dir + "/", Mode: 0o755}) // Close reports any error
	}
	_ = w.WriteHeader(&tar.Header{Name: "var/lib/stagger/", Mode: 0o700, Uid: user, Gid: user})
	_ = w.WriteHeader(&tar.Header{Name: "tmp/", Mode: 0o1777})
	add := func(name string, mode int64, content []byte) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
		_, _ = w.Write(content)
	}
	add("etc/ssl/certs/ca-certificates.crt", 0o644, authorities())
	add("usr/share/doc/stagger/CERTIFICATES_LICENSE", 0o644, []byte(authoritiesLicence))
	for _, file := range []struct {
		path string
		mode int64
	}{{"usr/bin/stagger", 0o755}, {"usr/share/doc/stagger/LICENSE", 0o644}, {"usr/share/doc/stagger/THIRD_PARTY_LICENSES", 0o644}} {
		content, err := os.ReadFile(filepath.Join(folder, filepath.Base(file.path)))
		if err != nil {
			return nil, err
		}
		add(file.path, file.mode, content)
	}
	err := w.Close()
	return archive.Bytes(), err
}

const authoritiesLicence = `/etc/ssl/certs/ca-certificates.crt is made from certdata.txt of Mozilla's NSS,
https://hg.mozilla.org/projects/nss, under the Mozilla Public License 2.0,
https://mozilla.org/MPL/2.0/.
`

// authorities returns Mozilla's roots. The build machine's own may include
// private ones, which the image's users must not be made to trust.
func authorities() (file []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // a PEM file could not keep the constraint
			file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return file
}
