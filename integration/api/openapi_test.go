//go:build linux

package api

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/api/openapi/openapitest"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestAnswersFollowTheOpenAPIDocument(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	coordd := newDescribedServer(t, cluster, cluster.Coordinator())
	agent := newDescribedServer(t, cluster, cluster.Agent("n1", "--simulate", "gpu=4,nvlink=rack1", "--topology", "s1/l1", "--label", "pool=a"))

	const spec = `{"nodes": 1, "devices_per_proc": 2, "parallel": {"tp": 2}, "max_restarts": 0, "env": {"A": "1"}}`
	coordd.expect(201, "PUT /v1/jobs/a", spec)
	coordd.expect(200, "PUT /v1/jobs/a", spec)
	coordd.expect(409, "PUT /v1/jobs/a", `{"nodes": 2}`)
	coordd.expect(400, "PUT /v1/jobs/b", `{"nodse": 2}`)
	coordd.expect(413, "PUT /v1/jobs/b", strings.Repeat(" ", api.MaxBodyBytes+1))
	coordd.expect(201, "POST /v1/jobs/forming/join", `{"min_nodes": 1, "max_nodes": 2, "meshes": [{"axes": ["dp=-1"]}]}`)

	for _, s := range []*describedServer{agent, coordd} {
		s.expect(200, "GET /v1/jobs/a/assignment?rank=0&wait=90s", "")
		s.expect(200, "GET /v1/jobs/a/assignment?local_rank=0&node=n1&format=env", "")
		s.expect(400, "GET /v1/jobs/a/assignment?rank=2", "")
		s.expect(404, "GET /v1/jobs/b/assignment?rank=0", "")
		s.expect(410, "GET /v1/jobs/a/assignment?rank=0&uid=other", "")
		s.expect(503, "GET /v1/jobs/forming/assignment?rank=0", "")
		s.expect(200, "PUT /v1/jobs/a/workers/pod-0?node=n1", "")
		s.expect(200, "GET /v1/jobs/a/groups", "")
		s.expect(200, "GET /v1/jobs/a/groups?rank=1", "")
		s.expect(409, "GET /v1/jobs/a/groups?generation=2", "")
		s.expect(200, "POST /v1/jobs/a/exit?generation=1&rank=0&status=0", "")
		s.expect(409, "POST /v1/jobs/a/exit?generation=2&rank=0&status=0", "")
		for _, path := range []string{"/v1/jobs", "/healthz", "/readyz", "/metrics", "/openapi.json"} {
			s.expect(200, "GET "+path, "")
		}
	}
	agent.expect(101, "POST /v1/jobs/a/stream?supervisor=one", "")
	agent.expect(101, "GET /v1/jobs/a/stream?supervisor=other&local_rank=0", "")
	for _, path := range []string{"/v1/jobs/a", "/v1/jobs/a/plan", "/v1/jobs/a/ranks", "/v1/nodes", "/v1/events", "/v1/cluster", "/", "/assets/main.js"} {
		coordd.expect(200, "GET "+path, "")
	}
	const tpOnly = `{"world_size":2,"groups":[{"comm_name":"tp_0","group_name":"tp","global_ranks":[0,1]}]}`
	var compact bytes.Buffer
	if err := json.Compact(&compact, coordd.expect(200, "GET /v1/jobs/a/plan/groups?kind=tp", "")); err != nil || compact.String() != tpOnly {
		t.Errorf("the groups of one kind are %s (%v), want %s", &compact, err, tpOnly)
	}
	coordd.expect(400, "GET /v1/jobs/a/plan/groups?kind=tp,none", "")
	coordd.expect(503, "GET /v1/jobs/forming/plan", "")
	coordd.expect(200, "GET /v1/jobs/a/plan/endpoints", "")
	coordd.expect(200, "GET /v1/jobs/a/plan/rank-table", "")
	coordd.expect(410, "GET /v1/jobs/a/plan/rank-table?generation=2", "")
	coordd.expect(200, "GET /v1/jobs/a/stacks?rank=0", "")
	coordd.expect(400, "GET /v1/jobs/a/stacks?rank=99", "")
	coordd.expect(200, "GET /v1/jobs/a/live-groups", "")
	coordd.expect(404, "GET /assets/none.js", "")
	coordd.expect(200, "GET /v1/jobs/a/pids", "")
	coordd.expect(200, "GET /v1/jobs/a/logs?rank=1&after=1:20", "")
	coordd.expect(400, "GET /v1/jobs/a/logs?after=20", "")
	coordd.expect(200, "POST /v1/jobs/a/answers", `{"id": "late", "topic": "stacks", "node": "n1"}`)
	coordd.expect(409, "POST /v1/jobs/forming/restart", "")
	coordd.expect(200, "POST /v1/jobs/a/restart?generation=1", "")

	cluster.AwaitJob("a", api.Running, 2)
	agent.expect(200, "POST /v1/jobs/a/exit?generation=2&rank=1&status=137", `{"signal": "SIGKILL", "output": "out of memory"}`)
	cluster.AwaitJob("a", api.Failed, 2)
	coordd.expect(200, "GET /v1/jobs/a", "")
	coordd.expect(200, "GET /v1/jobs/a/last-plan", "")
	coordd.expect(200, "GET /v1/jobs/a/failures", "")
	coordd.expect(410, "POST /v1/jobs/a/restart", "")
	coordd.expect(200, "PUT /v1/nodes/n1/drain", "")
	coordd.expect(200, "DELETE /v1/nodes/n1/drain", "")
	coordd.expect(404, "PUT /v1/nodes/n2/drain", "")
	coordd.expect(409, "DELETE /v1/nodes/n1", "")
	// All that is left of a drained launcher that has gone is its drain.
	_, err := cluster.Etcd(clientv3.Config{}).Put(t.Context(), "/rankcoord/drains/retired", "")
	cluster.Must(err)
	coordd.expect(200, "DELETE /v1/nodes/retired", "")
	coordd.expect(200, "DELETE /v1/jobs/a", "")

	coordd.checkEveryOperation(trust.Role(0))
	agent.checkEveryOperation(trust.Reader)
}

// describedServer holds each of a server's answers to the server's own description.
type describedServer struct {
	t        *testing.T
	url      string
	secret   *trust.Secret
	client   *http.Client
	document *openapi3.T
	// router only matches requests to the description's paths.
	router    *http.ServeMux
	succeeded map[*openapi3.Operation]bool
}

func newDescribedServer(t *testing.T, cluster *rig.Cluster, server *rig.Server) *describedServer {
	secret := cluster.Trust()
	s := &describedServer{
		t: t, url: "https://" + server.Addr, secret: secret, router: http.NewServeMux(), succeeded: map[*openapi3.Operation]bool{},
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: secret.ClientTLS()}},
	}
	if server.Name != "" {
		s.url = "http://" + server.Addr
	}
	t.Cleanup(s.client.CloseIdleConnections)
	_, _, text := s.send(s.request(0, "GET /openapi.json", ""))
	s.document = openapitest.Parse(t, text)
	for path := range s.document.Paths.Map() {
		s.router.Handle(path, http.NotFoundHandler())
	}
	return s
}

func (s *describedServer) request(role trust.Role, line, body string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+target, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if role != 0 {
		req.Header.Set("Authorization", "Bearer "+s.secret.Token(role))
	}
	if req.URL.Query().Has("supervisor") {
		req.Header.Set("Connection", "Upgrade")
		req.Header.Set("Upgrade", api.StreamProtocol)
	}
	return req
}

func (s *describedServer) send(req *http.Request) (int, http.Header, []byte) {
	s.t.Helper()
	resp, err := s.client.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return resp.StatusCode, resp.Header, nil // the agent says nothing until it has had a report
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return resp.StatusCode, resp.Header, body
}

// ask returns an answer that has been checked against its operation.
func (s *describedServer) ask(role trust.Role, line, body string) (int, []byte) {
	s.t.Helper()
	req := s.request(role, line, body)
	status, header, answer := s.send(req)
	_, path := s.router.Handler(req)
	operation := s.document.Paths.Value(path).GetOperation(req.Method)
	s.succeeded[operation] = s.succeeded[operation] || status < 300

	described := operation.Responses.Status(status)
	if described == nil && status != http.StatusUnauthorized && status != http.StatusForbidden {
		s.t.Fatalf("%s answered %d, which is not described: %s", line, status, answer)
	}
	contentType := header.Get("Content-Type")
	if described != nil && len(answer) > 0 && described.Value.Content.Get(contentType) == nil {
		s.t.Errorf("%s answered with %s, which is not described", line, contentType)
	}
	err := openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: &routers.Route{Spec: s.document, Operation: operation}},
		Status:                 status, Header: header, Body: io.NopCloser(bytes.NewReader(answer)),
		Options: &openapi3filter.Options{ExcludeResponseBody: contentType != "application/json"},
	})
	if err != nil {
		s.t.Errorf("%s: %v", line, err)
	}
	return status, answer
}

func (s *describedServer) expect(want int, line, body string) []byte {
	s.t.Helper()
	status, answer := s.ask(trust.Admin, line, body)
	if status != want {
		s.t.Fatalf("%s at %s answered %d, want %d: %.300s", line, s.url, status, want, answer)
	}
	return answer
}

var (
	pathParameter   = regexp.MustCompile(`\{\w+\}`)
	takenParameters = regexp.MustCompile(`this route takes (?:none|([\w, ]+))`)
)

// checkEveryOperation holds each operation to its role and its parameters.
// tokenless is the role that the server gives a caller on loopback who has no token.
func (s *describedServer) checkEveryOperation(tokenless trust.Role) {
	for path, item := range s.document.Paths.Map() {
		for method, operation := range item.Operations() {
			if !s.succeeded[operation] {
				s.t.Errorf("no request has succeeded with %s %s: add one to this test", method, path)
			}
			line := method + " " + pathParameter.ReplaceAllString(path, "none")
			s.checkRole(line, operation, tokenless)
			if strings.HasPrefix(path, "/v1/") {
				s.checkParameters(line, operation)
			}
		}
	}
}

func (s *describedServer) checkRole(line string, operation *openapi3.Operation, tokenless trust.Role) {
	name, _ := operation.Extensions["x-role"].(string)
	need, _ := trust.ParseRole(name) // an operation with no role is public
	for role := range trust.Admin + 1 {
		status, _ := s.ask(role, line, "")
		if refused := status == http.StatusUnauthorized || status == http.StatusForbidden; refused != (max(role, tokenless) < need) {
			s.t.Errorf("%s is described as needing the role %s, and answered %d to %s", line, need, status, role)
		}
	}
}

// checkParameters relies on a route listing its parameters when it is given an unknown one.
func (s *describedServer) checkParameters(line string, operation *openapi3.Operation) {
	var described []string
	for _, parameter := range operation.Parameters {
		if parameter.Value.In == openapi3.ParameterInQuery {
			described = append(described, parameter.Value.Name)
		}
	}
	answer := s.expect(http.StatusBadRequest, line+"?unknown=1", "")
	match := takenParameters.FindStringSubmatch(string(answer))
	if match == nil {
		s.t.Fatalf("%s does not list its parameters: %s", line, answer)
	}
	taken := strings.Fields(strings.ReplaceAll(match[1], ",", " "))
	if !slices.Equal(slices.Sorted(slices.Values(taken)), slices.Sorted(slices.Values(described))) {
		s.t.Errorf("%s takes %v, and is described as taking %v", line, taken, described)
	}
}
