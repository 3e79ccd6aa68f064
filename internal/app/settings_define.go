package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Settings is the content of settings.json, by key.
type Settings map[string]jsontext.Value

// A setting is one key of settings.json. An area declares its own with define,
// and reads them with of.
type setting[T any] struct {
	Key     string
	Default T
	Help    string
	Choices []string // for a string: the only values allowed

	// DefaultFrom, if set, gives a default that depends on other settings.
	DefaultFrom func(Settings) T
	// Check refuses a bad value, whether it is being set or was written by hand.
	Check func(T) error
	// CheckWith runs only when this key is being set or reset, on the settings
	// as they would become: for rules that span keys or look at the disk.
	CheckWith func(Settings) error
	// Parse reads the value as typed. By default a string is taken as it is, a
	// bool and an int by ParseBool and ParseCount, a []string by ParseList
	// unless it is JSON, and anything else as JSON.
	Parse func(string) (T, error)
	// Mask hides the secret part of a value in listings.
	Mask func(T) T
}

// anySetting is a setting of any type.
type anySetting interface {
	describe(Settings) SettingInfo
	parse(text string) (jsontext.Value, error)
	check(Settings) error
	checkWith(Settings) error
}

var settingTable = map[string]anySetting{}

func define[T any](s setting[T]) *setting[T] {
	if settingTable[s.Key] != nil {
		panic("setting defined twice: " + s.Key)
	}
	settingTable[s.Key] = &s
	return &s
}

// of returns the value in settings, else the default.
func (s *setting[T]) of(settings Settings) T {
	value, _ := s.decode(settings) // loadSettings has refused what does not decode
	return value
}

func (s *setting[T]) defaultIn(settings Settings) T {
	if s.DefaultFrom != nil {
		return s.DefaultFrom(settings)
	}
	return s.Default
}

func (s *setting[T]) decode(settings Settings) (T, error) {
	raw := settings[s.Key]
	if len(raw) == 0 || raw.Kind() == 'n' {
		return s.defaultIn(settings), nil
	}
	var value T
	if json.Unmarshal(raw, &value) != nil {
		return s.Default, errors.New("must be " + kindWords[s.kind()])
	}
	return value, nil
}

// put stores value in settings, inside updateSettings.
func (s *setting[T]) put(settings Settings, value T) (err error) {
	settings[s.Key], err = json.Marshal(value, json.Deterministic(true))
	return err
}

var kindWords = map[string]string{
	"string": "text",
	"bool":   "true or false",
	"int":    "a whole number",
	"list":   "a list of texts",
	"json":   "JSON of the form that `magpie settings` describes",
}

func (s *setting[T]) kind() string {
	switch any(s.Default).(type) {
	case string:
		return "string"
	case bool:
		return "bool"
	case int:
		return "int"
	case []string:
		return "list"
	}
	return "json"
}

func (s *setting[T]) parse(text string) (raw jsontext.Value, err error) {
	var value any
	switch kind := s.kind(); {
	case s.Parse != nil:
		value, err = s.Parse(text)
	case kind == "string":
		value = text
	case kind == "bool":
		value, err = ParseBool(text)
	case kind == "int":
		value, err = ParseCount(text)
	case jsontext.Value(text).IsValid() && (kind == "json" || jsontext.Value(text).Kind() == '['):
		return jsontext.Value(text), nil
	case kind == "list":
		value = ParseList(text)
	default:
		err = errors.New("must be " + kindWords[kind])
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(value, json.Deterministic(true))
}

func (s *setting[T]) check(settings Settings) error {
	if _, set := settings[s.Key]; !set {
		return nil
	}
	value, err := s.decode(settings)
	if err != nil {
		return err
	}
	if text, _ := any(value).(string); s.Choices != nil && !slices.Contains(s.Choices, text) {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(s.Choices, ", "))
	}
	if s.Check != nil {
		return s.Check(value)
	}
	return nil
}

func (s *setting[T]) checkWith(settings Settings) error {
	if s.CheckWith == nil {
		return nil
	}
	return s.CheckWith(settings)
}

func (s *setting[T]) describe(settings Settings) SettingInfo {
	value := s.of(settings)
	if s.Mask != nil {
		value = s.Mask(value)
	}
	_, set := settings[s.Key]
	return SettingInfo{Key: s.Key, Kind: s.kind(), Value: value, Default: s.defaultIn(settings), Set: set, Choices: s.Choices, Help: s.Help}
}

// between is a Check for numbers from low to high.
func between[T cmp.Ordered](low, high T) func(T) error {
	return func(v T) error {
		if v < low || v > high {
			return fmt.Errorf("%v is not between %v and %v", v, low, high)
		}
		return nil
	}
}
