package camera

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"s1edge/drivers/internal/poll"
	"s1edge/internal/picture"
)

// onlineHeader is false where ustreamer has lost its camera.
const onlineHeader = "X-UStreamer-Online"

var errPlaceholder = errors.New("the server has lost its camera, and sends a placeholder; check the camera's cable, and the server's log")

// readHTTP follows a stream, or asks for snapshots: one for each Capture, and enough between them to keep the reading known.
// It uses no proxy and follows no redirect, so frames and passwords stay between it and the host that the file names.
func (c *camera) readHTTP(ctx context.Context, publish func(news)) error {
	address, transport := c.url, &http.Transport{DisableCompression: true, MaxResponseHeaderBytes: 64 << 10}
	if c.host.Emulated != nil {
		address = &url.URL{Scheme: "http", Host: "emulator"}
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return c.host.Emulated(), nil }
	}
	defer transport.CloseIdleConnections()
	for {
		asked := time.Now()
		response, err := get(ctx, transport, *address)
		if err != nil {
			return err
		}
		if strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "multipart/") {
			defer response.Body.Close()
			err := c.readStream(ctx, picture.NewSplitter(response.Body), asked, publish)
			return fmt.Errorf("the stream has ended (%w); check the camera's server and the network", err)
		}
		frame, err := readSnapshot(response)
		if publish(news{frame, asked, err}); err != nil && poll.Sleep(ctx, 2*betweenReport) != nil {
			return ctx.Err()
		}
		select {
		case <-c.wanted:
		case <-time.After(max(betweenReport, (c.maxAge-c.lag)/3)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func get(ctx context.Context, transport *http.Transport, address url.URL) (*http.Response, error) {
	request := (&http.Request{Method: http.MethodGet, URL: &address, Header: http.Header{"Cache-Control": {"no-cache"}}}).WithContext(ctx)
	if password, _ := address.User.Password(); address.User != nil {
		request.SetBasicAuth(address.User.Username(), password)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("the camera's server does not answer (%w); check that it runs, and the url", err)
	}
	if code := response.StatusCode; code != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("the camera's server says %d %s; check the url, and any password in it", code, http.StatusText(code))
	}
	// A stream of ustreamer's, which sets this cookie, marks its placeholders only if it is asked to.
	if strings.HasPrefix(response.Header.Get("Set-Cookie"), "stream_client") && !address.Query().Has("extra_headers") {
		response.Body.Close()
		address.RawQuery = strings.TrimSuffix("extra_headers=1&"+address.RawQuery, "&")
		return get(ctx, transport, address)
	}
	return response, nil
}

func readSnapshot(response *http.Response) (picture.Frame, error) {
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, picture.MaxBytes+4))
	switch {
	case err != nil:
		return picture.Frame{}, fmt.Errorf("a frame was cut short (%w); check the camera's server and the network", err)
	case response.Header.Get(onlineHeader) == "false":
		return picture.Frame{}, errPlaceholder
	case len(data) == 0:
		return picture.Frame{}, errors.New("the server sent an empty answer, as go2rtc does when it has lost its camera; check the server's log")
	}
	return picture.Check(data)
}
