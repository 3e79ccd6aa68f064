package access

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestAClientThatHasConnectedOutlastsAGentleClose(t *testing.T) {
	l, err := Listen("127.0.0.1:0", ListenTCP)
	if err != nil {
		t.Fatal(err)
	}
	addr := l.Addr().String()
	client, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	closed := make(chan error, 1)
	go func() { closed <- l.CloseGently(t.Context()) }()

	waiting := 1
	for ; ; waiting++ { // until the port takes no more
		late, err := net.DialTimeout("tcp", addr, 200*time.Millisecond)
		if err != nil {
			break
		}
		defer late.Close()
		time.Sleep(5 * time.Millisecond)
	}
	if _, err := client.Write([]byte("hi")); err != nil {
		t.Fatal(err)
	}
	first, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if got, err := io.ReadAll(io.LimitReader(first, 2)); string(got) != "hi" {
		t.Errorf("read %q, %v", got, err)
	}
	accepted := 1
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		accepted++
		conn.Close()
	}
	if err := <-closed; err != nil || accepted < waiting {
		t.Errorf("%d of %d were accepted: %v", accepted, waiting, err)
	}
}
