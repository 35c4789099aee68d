package groups

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ParseParallel reads Megatron's layout in its command-line form, such as
// "tp=2,pp=2,cp=8,order=tp-cp-ep-dp-pp,hcp=2x4,instances=2", and validates it.
func ParseParallel(s string) (Parallel, error) {
	var p Parallel
	err := eachSetting(s, "tp=2,pp=2", p.set)
	if err == nil {
		err = Layout{Parallel: &p}.Validate()
	}
	if err != nil {
		return Parallel{}, err
	}
	return p, nil
}

func (p *Parallel) set(key, value string) (err error) {
	sizes := map[string]*int{"tp": &p.TP, "pp": &p.PP, "cp": &p.CP, "dp": &p.DP, "ep": &p.EP, "etp": &p.ETP, "instances": &p.Instances}
	switch {
	case sizes[key] != nil:
		*sizes[key], err = parseSize(key, value)
	case key == "order":
		p.Order = value
	case key == "hcp":
		for level := range strings.SplitSeq(value, "x") {
			size, err := strconv.Atoi(strings.TrimSpace(level))
			if err != nil {
				return fmt.Errorf("hcp is %.80q: give the levels' sizes as in hcp=2x4", value)
			}
			p.HCP = append(p.HCP, size)
		}
	default:
		return fmt.Errorf("unknown setting %.80q: use tp, pp, cp, dp, ep, etp, order, instances or hcp, or describe other axes as a mesh", key)
	}
	return err
}

// parseSize refuses 0 itself, because in a Parallel that means the default.
func parseSize(name, value string) (int, error) {
	size, err := strconv.Atoi(value)
	if err != nil {
		return 0, fmt.Errorf("%s is %.80q: give a whole number from 1 to the limit of %d", name, value, maxRanks)
	}
	return size, checkSize(name, size)
}

// ParseMesh reads a mesh in its command-line form, and validates it. Axes come
// slowest first, and named groups anywhere among them:
// "pp=2,dp_shard=-1,cp=2,tp=4,fsdp=dp_shard+cp".
func ParseMesh(s string) (Mesh, error) {
	var m Mesh
	err := eachSetting(s, "pp=2,dp=-1,tp=4", m.set)
	if err == nil {
		err = Layout{Meshes: []Mesh{m}}.Validate()
	}
	if err != nil {
		return Mesh{}, err
	}
	return m, nil
}

func (m *Mesh) set(key, value string) error {
	size, err := strconv.Atoi(value)
	if err == nil {
		m.Axes = append(m.Axes, Axis{key, size})
		return nil
	}
	if errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("axis %.80q is past the limit of %d ranks", key, maxRanks)
	}
	parts := strings.Split(value, "+")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
		if checkName("axis", parts[i]) != nil {
			return fmt.Errorf("%.80q is neither an axis such as tp=4 nor a group such as fsdp=dp+cp", key+"="+value)
		}
	}
	if m.Groups == nil {
		m.Groups = make(map[string][]string)
	}
	m.Groups[key] = parts
	return nil
}

// eachSetting calls set for each KEY=VALUE in a comma-separated list.
func eachSetting(list, example string, set func(key, value string) error) error {
	seen := make(map[string]bool)
	for item := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(item, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || value == "" {
			return fmt.Errorf("%.80q is not NAME=VALUE: write a list such as %s", item, example)
		}
		if seen[key] {
			return fmt.Errorf("%.80q is given twice: keep one", key)
		}
		seen[key] = true
		if err := set(key, value); err != nil {
			return err
		}
	}
	return nil
}
