package trace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// An Image names a frame that a model was shown. The frame itself is beside the trace.
type Image struct {
	Name   string  `json:"name"`
	SHA256 string  `json:"sha256"`
	AgeMS  float64 `json:"age_ms"` // at most, when it was sent
}

// Digest returns a frame's SHA256.
func Digest(jpeg []byte) string { return fmt.Sprintf("%x", sha256.Sum256(jpeg)) }

func imagesFolder(path string) string { return strings.TrimSuffix(path, ".jsonl") + ".images" }

// ImagePath returns where the trace at path keeps the frame with that digest.
func ImagePath(path, digest string) string {
	return filepath.Join(imagesFolder(path), filepath.Base(fmt.Sprintf("%.16s.jpg", digest)))
}

// KeepImage stores a frame beside the trace, once however often it comes.
func (f *File) KeepImage(digest string, jpeg []byte) error {
	return f.images.keep(ImagePath(f.path, digest), jpeg, f.folderCap, "frames")
}

// ReadImage returns a frame that the trace names.
func (r *Reader) ReadImage(image Image) ([]byte, error) {
	path := ImagePath(r.Path, image.SHA256)
	jpeg, err := os.ReadFile(path)
	if err != nil || Digest(jpeg) != image.SHA256 {
		return nil, fmt.Errorf("its frame %s is missing or changed; a long run keeps only its latest, and keep_images can keep none", path)
	}
	return jpeg, nil
}
