package main

import (
	"fmt"
	"net/http"
	"strings"

	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/internal/codec"
)

// ownCodec returns the user's codec, once it has answered. One that is down would look like a lack of workers.
func ownCodec(config envconfig.ClientConfigCodec, namespace string, headers []string) (converter.PayloadCodec, error) {
	header := http.Header{}
	for _, given := range headers {
		name, value, ok := strings.Cut(given, "=")
		if !ok {
			return nil, usagef("--codec-header takes NAME=VALUE")
		}
		header.Add(name, value)
	}
	if config.Auth != "" {
		header.Set("Authorization", config.Auth)
	}
	own := codec.Remote(config.Endpoint, namespace, header)
	if _, err := converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), own).ToPayloads("offstage"); err != nil {
		return nil, fmt.Errorf("the codec's server does not encode; check --codec-endpoint and --codec-auth: %w", err)
	}
	return own, nil
}
