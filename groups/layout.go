package groups

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Limits past which a layout is refused.
const (
	maxRanks       = 1 << 20
	maxAxes        = 16 // differently named, over all meshes
	maxMeshes      = 16
	maxNamedGroups = 64 // over all meshes
	maxNameLength  = 64
)

// inferred is the Size of the axis that takes whatever the others leave.
const inferred = -1

// Layout says how a job's ranks are divided. At most one field is set; the
// zero Layout has the default group alone.
type Layout struct {
	Parallel *Parallel `json:"parallel,omitempty"`
	Meshes   []Mesh    `json:"meshes,omitempty"`
}

// Parallel is Megatron's layout. A size left at zero takes Megatron's default.
//
// It is two meshes in the same order. The dense one has tp, cp, dp and pp. The
// expert one has etp in tp's place, ep, edp in dp's place, and pp. Both must
// have the same pp groups, so if pp > 1 and is not slowest, dp must equal edp.
//
// Each optimizer instance has a consecutive piece of every dp_cp and ep_dp
// group: these are intra_dp_cp and intra_ep_dp. An inter_ep_dp group holds the
// ranks at one position in each piece.
type Parallel struct {
	TP        int    `json:"tp,omitempty"`
	PP        int    `json:"pp,omitempty"`
	CP        int    `json:"cp,omitempty"`
	DP        int    `json:"dp,omitempty"` // normally left out, and then the rest of the world
	EP        int    `json:"ep,omitempty"`
	ETP       int    `json:"etp,omitempty"`
	Order     string `json:"order,omitempty"` // fastest axis first
	Instances int    `json:"instances,omitempty"`
	HCP       []int  `json:"hcp,omitempty"`
}

// Mesh lays named axes over the ranks, slowest first. Each axis is a kind of
// group, and so is each entry of Groups, which names a set of axes. An entry
// may also list other entries, which stand for their axes. Its kinds are created
// in the order of the axes, and then in that of the entries' names.
type Mesh struct {
	Axes   []Axis              `json:"axes"`
	Groups map[string][]string `json:"groups,omitempty"`
}

// Axis is one dimension of a mesh, written "tp=4" in text and in JSON.
// A Size of -1 takes whatever the other axes leave.
type Axis struct {
	Name string
	Size int
}

// MarshalText implements [encoding.TextMarshaler].
func (a Axis) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s=%d", a.Name, a.Size), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It reads the form alone;
// [Layout.Validate] judges the name and the size.
func (a *Axis) UnmarshalText(text []byte) error {
	name, value, _ := strings.Cut(string(text), "=")
	size, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil {
		return fmt.Errorf("%.80q is not an axis such as tp=4 or dp=-1", text)
	}
	*a = Axis{Name: strings.TrimSpace(name), Size: size}
	return nil
}

// Validate reports what is wrong with the layout whatever the world size.
// If it returns nil, at least one world size fits.
func (l Layout) Validate() error {
	_, err := l.worlds()
	return err
}

// Fits reports whether [New] would accept the layout at this world size.
// It builds neither groups nor an explanation, so it suits a search.
func (l Layout) Fits(world int) bool {
	w, err := l.worlds()
	return err == nil && w.contain(world)
}

// Kinds returns the kinds of group that the layout has at every world size, or nil if it is not valid.
func (l Layout) Kinds() []string {
	w, err := l.worlds()
	if err != nil {
		return nil
	}
	return l.build(w.step).Kinds()
}

// worlds validates the layout and returns the world sizes that fit it.
func (l Layout) worlds() (worlds, error) {
	var demands []demand
	var err error
	switch {
	case l.Parallel != nil && len(l.Meshes) > 0:
		err = errors.New("a layout has both parallel and meshes: keep one of them")
	case l.Parallel != nil:
		demands, err = l.Parallel.withDefaults().demands()
	default:
		demands, err = meshDemands(l.Meshes)
	}
	if err != nil {
		return worlds{}, err
	}
	return meeting(demands)
}
