package bridge

import (
	"reflect"
	"testing"
)

// eachLeaf calls visit for each field under v that holds no other, after making room for it in a pointer or a slice.
func eachLeaf(v reflect.Value, path string, visit func(leaf reflect.Value, path string)) {
	switch {
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			eachLeaf(value, path+"."+field.Name, visit)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachLeaf(v.Elem(), path, visit)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachLeaf(v.Index(0), path, visit)
	default:
		visit(v, path)
	}
}

func TestEveryFieldOfASiteReachesTheInnerConfig(t *testing.T) {
	var s Site
	eachLeaf(reflect.ValueOf(&s).Elem(), "Site", func(leaf reflect.Value, path string) {
		before := s.config(new(Options))

		switch leaf.Kind() {
		case reflect.String:
			leaf.SetString(path)
		case reflect.Bool:
			leaf.SetBool(true)
		case reflect.Uint8:
			leaf.SetUint(1)
		case reflect.Map:
			leaf.Set(reflect.ValueOf(map[string]string{path: path}))
		default:
			leaf.SetInt(1)
		}
		if reflect.DeepEqual(s.config(new(Options)), before) {
			t.Errorf("%s is not copied, or the copy shares its memory", path)
		}
	})
}
