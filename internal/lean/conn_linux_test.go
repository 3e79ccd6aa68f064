package lean

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"

	"golang.org/x/net/nettest"
)

func connect() (near, far *Conn, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return nil, nil, err
	}
	accepted, err := listener.Accept()
	if err != nil {
		return nil, nil, err
	}
	return NewConn(dialled.(*net.TCPConn)), NewConn(accepted.(*net.TCPConn)), nil
}

func connected(t *testing.T) (near, far *Conn) {
	t.Helper()
	near, far, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

func TestAConnKeepsTheContractOfNet(t *testing.T) {
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		near, far, err := connect()
		return near, far, func() { near.Close(); far.Close() }, err
	})
}

func TestAWriteLargerThanTheSocketArrivesWhole(t *testing.T) {
	near, far := connected(t)
	sent := make([]byte, 32<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		if n, err := near.Write(sent); n != len(sent) || err != nil {
			t.Errorf("wrote %d of %d: %v", n, len(sent), err)
		}
		near.Close()
	}()
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("read %d of %d: %v", len(got), len(sent), err)
	}
}

func TestReadsOfAnySizeGiveTheBytesInOrder(t *testing.T) {
	near, far := connected(t)
	random := rand.NewChaCha8([32]byte{1})
	sent := make([]byte, 4<<20)
	_, _ = random.Read(sent)
	go func() {
		_, _ = near.Write(sent) // a failure shows as a short read
		near.Close()
	}()
	var got bytes.Buffer
	for sizes := rand.New(random); got.Len() < len(sent)/2; {
		p := make([]byte, sizes.IntN(1<<sizes.IntN(18)))
		n, err := far.Read(p)
		if err != nil {
			t.Fatal(err)
		}
		got.Write(p[:n])
	}
	_, _ = io.CopyN(&got, far, 1) // leaves something read ahead
	if _, err := io.Copy(&got, far); err != nil || !bytes.Equal(got.Bytes(), sent) {
		t.Fatalf("read %d of %d: %v", got.Len(), len(sent), err)
	}
}

func TestErrorsReadAsThoseOfNet(t *testing.T) {
	near, far := connected(t)
	expect := func(op string, cause, err error) {
		t.Helper()
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != op || !errors.Is(err, cause) {
			t.Errorf("got %v, want %s: %v", err, op, cause)
		}
	}
	_ = far.SetLinger(0)
	far.Close()
	_, err := near.Read(make([]byte, 1))
	expect("read", syscall.ECONNRESET, err)
	_, err = near.Write([]byte("x"))
	expect("write", syscall.EPIPE, err)
	_, err = far.Read(make([]byte, 1))
	expect("read", net.ErrClosed, err)
}
