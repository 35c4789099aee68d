package openapi_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/api/openapi"
	"github.com/rankcoord/rankcoord/api/openapi/openapitest"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Answers are also checked against the schemas, but those leave out optional
// fields, and a schema takes fields that it does not name.
func TestSchemasHaveTheFieldsOfTheirTypes(t *testing.T) {
	mux := httpserve.NewMux(httpserve.Options{})
	httpserve.Describe(mux, openapi.Coordinator)
	schemas := openapitest.Served(t, mux).Components.Schemas

	for name, value := range map[string]any{
		"Error": api.Error{}, "Assignment": api.Assignment{}, "DeviceInfo": device.Info{}, "Device": api.Device{}, "DeviceRef": api.DeviceRef{},
		"RankGroup": api.RankGroup{}, "Group": groups.Group{}, "JobSpec": api.JobSpec{}, "Select": api.Select{}, "Parallel": groups.Parallel{},
		"Mesh": groups.Mesh{}, "Job": api.Job{}, "Command": api.Command{}, "Failure": api.Failure{}, "Locality": api.Locality{}, "TierCrossing": api.TierCrossing{},
		"PastFailure": api.PastFailure{}, "LastPlan": api.LastPlan{}, "Logs": api.Logs{}, "RankLog": api.RankLog{}, "PIDs": api.PIDs{},
		"Plan": api.Plan{}, "PlanNode": api.PlanNode{}, "Node": api.Node{}, "NodeDevice": api.NodeDevice{}, "Event": api.Event{},
		"Cluster": api.Cluster{}, "Etcd": api.Etcd{}, "Timing": api.Timing{},
		"Stall": api.Stall{}, "Culprit": api.Culprit{}, "Wait": api.Wait{}, "SlowRank": api.SlowRank{},
		"Stacks": api.Stacks{}, "Stack": api.Stack{}, "LiveGroups": api.LiveGroups{},
	} {
		if diff := cmp.Diff(fieldsOfType(reflect.TypeOf(value)), fieldsOfSchema(schemas[name].Value)); diff != "" {
			t.Errorf("%s in schemas.yaml differs from %T (-type +schema):\n%s", name, value, diff)
		}
	}
}

type field struct {
	Type     string
	Required bool
}

func fieldsOfType(typ reflect.Type) map[string]field {
	fields := map[string]field{}
	for _, f := range reflect.VisibleFields(typ) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field{Type: jsonType(f.Type), Required: options == ""}
		}
	}
	return fields
}

func jsonType(typ reflect.Type) string {
	if _, isText := typ.MethodByName("MarshalText"); isText {
		return "string"
	}
	switch typ.Kind() {
	case reflect.Pointer:
		return jsonType(typ.Elem())
	case reflect.Int, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.Bool:
		return "boolean"
	case reflect.Slice:
		return "array"
	case reflect.Map, reflect.Struct:
		return "object"
	default:
		return typ.Kind().String()
	}
}

func fieldsOfSchema(schema *openapi3.Schema) map[string]field {
	fields := map[string]field{}
	for _, part := range schema.AllOf {
		maps.Copy(fields, fieldsOfSchema(part.Value))
	}
	for name, property := range schema.Properties {
		typ := "object"
		if len(property.Value.AllOf) == 0 {
			typ = property.Value.Type.Slice()[0]
		}
		fields[name] = field{Type: typ, Required: slices.Contains(schema.Required, name)}
	}
	return fields
}
