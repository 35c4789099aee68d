package agent

import (
	"testing"

	"github.com/rankcoord/rankcoord/api/openapi/openapitest"
)

func TestRoutesAreThoseDescribed(t *testing.T) {
	openapitest.CheckRoutes(t, (&agent{settings: &settings{}}).routes())
}
