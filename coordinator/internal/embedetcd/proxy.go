package embedetcd

import (
	"net/http"
	"net/url"
	"os"
)

// IgnoreProxy makes this whole process ignore HTTPS_PROXY and its like, and leaves
// them as they are for its children. etcd's peer transport has no switch for that,
// but Go reads the variables only once. Call it before anything else reads the environment.
func IgnoreProxy() {
	const name = "NO_PROXY"
	was, set := os.LookupEnv(name)
	os.Setenv(name, "*")
	_, _ = http.ProxyFromEnvironment(&http.Request{URL: new(url.URL)})
	if set {
		os.Setenv(name, was)
	} else {
		os.Unsetenv(name)
	}
}
