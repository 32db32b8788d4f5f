package broker

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/url"

	paho "github.com/eclipse/paho.mqtt.golang"
	"golang.org/x/net/proxy"
)

// dial opens the connection, through the SOCKS5 proxy of the environment if there is
// one. Behind a proxy, the library's own dialling has no deadline, does not tell TLS
// which host to expect, and reads other variables for mqtts:// than for mqtt://.
func (c *Client) dial(address *url.URL, options paho.ClientOptions) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), options.ConnectTimeout)
	defer cancel()
	plain, err := proxy.Dial(ctx, "tcp", address.Host)
	if err != nil {
		return nil, err
	}
	if direct, is := plain.(*net.TCPConn); is && c.session.Abrupt {
		_ = direct.SetLinger(0) // it fails only on a connection that has ended
	}
	if options.TLSConfig == nil {
		return newTruncatingConn(plain), nil
	}
	config := options.TLSConfig.Clone()
	config.ServerName = address.Hostname()
	secure := tls.Client(plain, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, err
	}
	return newTruncatingConn(secure), nil
}

// MaxPayload is the most that a client takes of one message. A longer one reaches
// its handler cut short, but still longer than this, so that it can be refused.
const MaxPayload = 1 << 20

// longestPacket leaves room for the longest topic, its length and a packet's ID.
const longestPacket = MaxPayload + 1 + math.MaxUint16 + 4

// A truncatingConn is a connection whose incoming packets are cut to longestPacket, with
// the rest read and dropped. The library's own limit ends the connection instead,
// which loses every message behind the long one, and never ends if that is retained.
type truncatingConn struct {
	net.Conn
	in            *bufio.Reader // the library reads a packet in three calls
	header        []byte        // what is yet to be read of the present packet's
	body, surplus int
}

func newTruncatingConn(conn net.Conn) *truncatingConn {
	return &truncatingConn{Conn: conn, in: bufio.NewReader(conn)}
}

func (c *truncatingConn) Read(into []byte) (n int, err error) {
	if len(c.header) == 0 && c.body == 0 {
		if err := c.nextPacket(); err != nil {
			return 0, err
		}
	}
	if len(c.header) > 0 {
		n = copy(into, c.header)
		c.header = c.header[n:]
		return n, nil
	}
	n, err = c.in.Read(into[:min(len(into), c.body)])
	c.body -= n
	return n, err
}

func (c *truncatingConn) nextPacket() error {
	if c.surplus > 0 {
		if _, err := io.CopyN(io.Discard, c.in, int64(c.surplus)); err != nil {
			return err
		}
	}
	kind, err := c.in.ReadByte()
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(c.in) // MQTT writes lengths the same way
	if err != nil {
		return err
	}
	c.body = int(min(length, longestPacket))
	c.surplus = int(min(length, math.MaxInt32)) - c.body
	c.header = binary.AppendUvarint([]byte{kind}, uint64(c.body))
	return nil
}
