package script

import (
	"errors"
	"fmt"
	"slices"

	"magpie/internal/plugin/js"
	"magpie/internal/route"
)

// A strategy is one of a module's routings.
type strategy struct {
	plugin *plugin
	name   string
	calls  *statistics
}

func (s *strategy) fullName() string { return s.plugin.Name + "/" + s.name }

func (w *worker) findStrategies() error {
	all, _ := w.export("strategies")
	if all.IsNothing() {
		return nil
	}
	if !all.IsObject() || w.IsList(all) {
		return errors.New("strategies must be an object of named routings")
	}
	w.strategies = map[string]*function{}
	for name, value := range w.Members(all) {
		order := w.keepFunction(value, all)
		if order == nil && value.IsObject() {
			order = w.keepFunction(w.Get(value, "order"), value)
		}
		if order == nil {
			return fmt.Errorf("the strategy %q must be a function, or an object with order", name)
		}
		w.strategies[name] = order
	}
	return nil
}

// Order returns nil, the listed order, if the module fails to give one.
func (s *strategy) Order(pool route.Pool, seats []route.Standing) []int {
	began := clock()
	order, err := s.ask(pool.Name, seats)
	s.calls.count(began, err)
	if err != nil {
		return nil
	}
	return order
}

// LastFailure implements route.Explainer.
func (s *strategy) LastFailure() string {
	if err := s.calls.lastError.Load(); err != nil {
		return traceOf(*err)
	}
	return ""
}

func (s *strategy) ask(poolName string, seats []route.Standing) (order []int, err error) {
	w, err := s.plugin.pool.acquire()
	if err != nil {
		return nil, err
	}
	defer s.plugin.pool.release(w)
	defer w.tidy(func() {})
	err = w.run(strategyBudget, 0, func() error {
		result, err := w.call(w.strategies[s.name], w.ValueOf(poolName), w.seatList(seats), w.options)
		if err == nil {
			order, err = w.permutation(result, len(seats))
		}
		return err
	})
	return order, err
}

func (in *instance) seatList(seats []route.Standing) js.Value {
	list := make([]any, len(seats))
	for i, seat := range seats {
		soon := make([]any, len(seat.Soon))
		for j, ms := range seat.Soon {
			soon[j] = ms
		}
		list[i] = in.Object("key", seat.Key, "account", seat.Subscription, "known", seat.Known, "learns", seat.Learns,
			"used", seat.Used, "soon", soon, "pace", seat.Pace, "weight", seat.Weight,
			"resting", seat.Resting, "tokens", seat.Tokens)
	}
	return in.ValueOf(list)
}

func (in *instance) permutation(result js.Value, count int) ([]int, error) {
	if !in.IsList(result) {
		return nil, fmt.Errorf("returned %s, not a list of indexes", in.kindOf(result))
	}
	order := make([]int, 0, count)
	for i := range count {
		item := in.Item(result, i)
		if !item.IsNumber() {
			break
		}
		index := in.ToInt(item)
		if float64(index) != item.Float() || index < 0 || index >= count || slices.Contains(order, index) {
			break
		}
		order = append(order, index)
	}
	if len(order) != count || in.Length(result) != count {
		return nil, fmt.Errorf("returned a list that does not hold each index from 0 to %d once", count-1)
	}
	return order, nil
}
