// Package slowlink puts a distance between a test and its server.
package slowlink

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Link is a TCP proxy on loopback that delays what passes. It does not limit the bandwidth, or delay a new connection.
type Link struct {
	URL string
	// Sent and Received count the bytes to and from the server.
	Sent, Received atomic.Int64
}

// To returns the URL of a link to the server.
func To(t testing.TB, server string, roundTrip time.Duration) string {
	t.Helper()
	return Open(t, server, roundTrip).URL
}

// Open starts a link, which ends with the test.
func Open(t testing.TB, server string, roundTrip time.Duration) *Link {
	t.Helper()
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	link, host := new(Link), address.Host
	address.Host = listener.Addr().String()
	link.URL = address.String()
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go link.join(near, host, roundTrip/2)
		}
	}()
	return link
}

func (l *Link) join(near net.Conn, host string, delay time.Duration) {
	defer near.Close()
	far, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { carry(far, near, delay, &l.Sent) })
	both.Go(func() { carry(near, far, delay, &l.Received) })
	both.Wait()
}

// carry hands on each piece that long after it came, while later ones are under way. It closes to at the end.
func carry(to, from net.Conn, delay time.Duration, count *atomic.Int64) {
	type piece struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan piece, 1024)
	go func() {
		defer close(underWay)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			count.Add(int64(n))
			underWay <- piece{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close()
		}
	}
}
