package broker

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"

	paho "github.com/eclipse/paho.mqtt.golang"
	"golang.org/x/net/proxy"
)

// dial opens the connection, through the SOCKS5 proxy of the environment if there is
// one. Behind a proxy, the library's own dialling has no deadline, does not tell TLS
// which host to expect, and reads other variables for mqtts:// than for mqtt://.
func dial(address *url.URL, options paho.ClientOptions) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), options.ConnectTimeout)
	defer cancel()
	plain, err := proxy.Dial(ctx, "tcp", address.Host)
	if err != nil {
		return nil, err
	} else if options.TLSConfig == nil {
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
