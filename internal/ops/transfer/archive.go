package transfer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"

	"magpie/internal/problem"
)

// An export is a gzipped tar file inside age, so that `age -d FILE | tar xz` opens it too.

const ageHeader = "age-encryption.org/v1\n"

// IsExport reports whether a file is encrypted as an export is.
func IsExport(file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	opened, err := os.Open(file)
	if err != nil {
		return false
	}
	defer opened.Close()
	start, _ := io.ReadAll(io.LimitReader(opened, int64(len(ageHeader))))
	return string(start) == ageHeader
}

// packer writes an export. Close ends it.
type packer struct {
	sealed io.WriteCloser
	zipped *gzip.Writer
	tarred *tar.Writer
}

func newPacker(w io.Writer, passphrase string) (*packer, error) {
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	sealed, err := age.Encrypt(w, recipient)
	if err != nil {
		return nil, err
	}
	zipped, err := gzip.NewWriterLevel(sealed, gzip.BestSpeed)
	return &packer{sealed, zipped, tar.NewWriter(zipped)}, err
}

func (p *packer) add(name string, mode fs.FileMode, size int64, content io.Reader) error {
	if err := p.tarred.WriteHeader(&tar.Header{Name: name, Mode: int64(mode.Perm()), Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(p.tarred, content)
	return err
}

func (p *packer) addBytes(name string, data []byte) error {
	return p.add(name, 0o600, int64(len(data)), bytes.NewReader(data))
}

func (p *packer) addFile(name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return p.add(name, info.Mode(), info.Size(), file)
}

func (p *packer) Close() error {
	return errors.Join(p.tarred.Close(), p.zipped.Close(), p.sealed.Close())
}

// unpack fills an empty folder, and succeeds only if the export is whole.
func unpack(file, passphrase, folder string) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return errNoPassphrase
	}
	opened, err := age.Decrypt(source, identity)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return problem.Invalid("passphrase", "transfer.wrongPassphrase", "this is not the one that %s was encrypted with", file)
	}
	if err == nil {
		err = extract(opened, folder)
	}
	if _, onDisk := errors.AsType[*fs.PathError](err); err == nil || onDisk {
		return err
	}
	return problem.New("transfer.damaged", "%s is damaged or cut short, or is no export of magpie's: %w", file, err)
}

func extract(opened io.Reader, folder string) error {
	unzipped, err := gzip.NewReader(opened)
	if err != nil {
		return err
	}
	entries := tar.NewReader(unzipped)
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, unzipped) //nolint:gosec // age vouches for the whole only at its end
			return err
		}
		if err != nil {
			return err
		}
		name, err := filepath.Localize(entry.Name)
		if err != nil || entry.Typeflag != tar.TypeReg {
			return errors.New("it holds an entry that is no plain file of the config folder")
		}
		if err := extractFile(filepath.Join(folder, name), entry.FileInfo().Mode(), entries); err != nil {
			return err
		}
	}
}

func extractFile(target string, mode fs.FileMode, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	const ownerRuns = 0o100
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|mode&ownerRuns)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// The names in an export, beside those of the set-up.
const (
	formatName   = "format.json"
	ledgerName   = "usage.db"
	keychainName = "keychain"
)
