package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"s1edge/runtime/broker"
)

// brokerFlags say where the broker is, and who we are to it.
type brokerFlags broker.Config

func (b *brokerFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&b.URL, "broker", "", "the broker's `URL`, as in mqtt://USER@host:1883, or mqtts:// for TLS")
	flags.StringVar(&b.PasswordFile, "broker-password-file", "", "a `file` that holds the password (default: $"+broker.PasswordVariable+")")
	flags.StringVar(&b.CA, "broker-ca", "", "a PEM `file` of the CA that signed the broker's certificate")
	flags.StringVar(&b.Cert, "broker-cert", "", "a PEM `file` of the client's certificate")
	flags.StringVar(&b.Key, "broker-key", "", "a PEM `file` of that certificate's key")
}

// over puts the flags over what a robot file says.
func (b *brokerFlags) over(file broker.Config) (broker.Config, error) {
	if b.URL != "" {
		if err := broker.CheckURL(b.URL); err != nil {
			return file, fmt.Errorf("--broker: %w", err)
		}
	}
	file.URL, file.PasswordFile = cmp.Or(b.URL, file.URL), cmp.Or(b.PasswordFile, file.PasswordFile)
	file.CA, file.Cert, file.Key = cmp.Or(b.CA, file.CA), cmp.Or(b.Cert, file.Cert), cmp.Or(b.Key, file.Key)
	return file, nil
}

// required is for a command that has no robot file.
func (b *brokerFlags) required() (broker.Config, error) {
	if b.URL == "" {
		return broker.Config{}, errors.New("no broker is given; add --broker mqtt://HOST")
	}
	return b.over(broker.Config{})
}
