package cloud

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

func FuzzErrorBody(f *testing.F) {
	const secret, password = "zq7huntertwokx91", "w4vj9pxk2mqz"
	for _, body := range []string{
		`{"detail":"Not found."}`, `{"flavor":["a","b"]}`, `{"interfaces":[{"addresses":[{"subnet":["no"]}]}]}`, `["a"]`, `{}`, `null`, `"text"`, ``,
		`<html>`, `{"detail":"` + secret + `"}`, `{"` + secret + `":"x"}`, `{"detail":"a\r\n\u001b[2Jb"}`, `{"a":1,"b":null}`,
		`{"interfaces":"%77\\u0034vj9&amp;pxk2mqz is not valid"}`,
		strings.Repeat("[", 50) + strings.Repeat("]", 50), `{"detail":"` + strings.Repeat("ä ", 2000) + `"}`,
	} {
		for _, status := range []uint16{400, 403, 404, 500} {
			f.Add(status, []byte(body))
		}
	}
	f.Fuzz(func(t *testing.T, status uint16, body []byte) {
		response := &http.Response{StatusCode: int(status)}
		answer := func() *Error {
			return answerError("GET /v1/servers/{uuid}", response, body, time.Time{},
				secrecy{token: secret, userData: `{"interfaces":"` + password + `"}`, body: ServerRequest{Name: "app"}})
		}
		failure := answer()
		text := failure.Error()
		require.Equal(t, text, answer().Error(), "the text must be stable")
		require.NotContains(t, strings.ToLower(text), password[2:10])
		require.Equal(t, int(status), failure.Status)
		require.NotContains(t, strings.ToLower(text), secret[4:12])
		require.Less(t, len(text), 2000)
		require.True(t, utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl))
		if fault.Is(failure, fault.NotFound) {
			require.True(t, status == http.StatusNotFound && hasDetail(body))
		}
		if status >= 500 {
			require.False(t, HadNoEffect(failure))
		}
	})
}
