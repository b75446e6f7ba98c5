package promise

import (
	"cmp"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// documents tells each JSON document by keys that only its struct has, so that the struct may move or be renamed.
var documents = map[string][]string{
	"adopt":          {"clusterID", "servers"},
	"doctor":         {"checks"},
	"explain":        {"timeline", "events"},
	"orphans":        {"poolMembers"},
	"report":         {"fleet", "clusters"},
	"status":         {"breakerOpen"},
	"validate":       {"userDataRendered"},
	"providerSpec":   {"flavor", "userDataSecret"},
	"providerStatus": {"instanceId"},
	"pools":          {"pools", "joined"},
	"retirement":     {"setUID", "newestNames"},
	"halt":           {"template", "cause"},
	"breaker":        {"trippedAt"},
	"userData":       {"machine", "data", "secrets"},
}

type jsonField struct {
	key      string
	optional bool
	kind     types.Type
}

func jsonFields(object *types.Struct) []jsonField {
	var fields []jsonField
	for i := range object.NumFields() {
		field := object.Field(i)
		key, options, _ := strings.Cut(reflect.StructTag(object.Tag(i)).Get("json"), ",")
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && key == "" {
			fields = append(fields, jsonFields(inner)...)
		} else if field.Exported() && key != "-" {
			optional := strings.Contains(options, "omit")
			fields = append(fields, jsonField{cmp.Or(key, field.Name()), optional, field.Type()})
		}
	}
	return fields
}

// jsonTypes describes each document: every key with its type, whether it is always there, and its fixed values.
func (s source) jsonTypes(documents map[string][]string) facts {
	seen := facts{}
	for _, pkg := range s {
		for _, name := range pkg.Types.Scope().Names() {
			declared, isType := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !isType {
				continue
			}
			for document, keys := range documents {
				if hasKeys(declared.Type(), keys) {
					seen.addType(document+" ", declared.Type(), true)
				}
			}
		}
	}
	return seen
}

func hasKeys(kind types.Type, keys []string) bool {
	object, ok := kind.Underlying().(*types.Struct)
	return ok && !slices.ContainsFunc(keys, func(key string) bool {
		return !slices.ContainsFunc(jsonFields(object), func(field jsonField) bool { return field.key == key })
	})
}

func (f facts) addType(path string, kind types.Type, optional bool) {
	if pointer, ok := kind.Underlying().(*types.Pointer); ok {
		kind, optional = pointer.Elem(), true
	}
	name := f.addParts(path, kind)
	switch {
	case strings.HasSuffix(path, " "):
	case optional:
		f.add(path, name)
	default:
		f.add(path, name, "always")
	}
}

// addParts adds what a value of the type holds, and returns the type's name in JSON.
func (f facts) addParts(path string, kind types.Type) string {
	named, _ := types.Unalias(kind).(*types.Named)
	switch underlying := kind.Underlying().(type) {
	case *types.Struct:
		// Times and Kubernetes' objects are not ours to describe.
		if named != nil && !strings.Contains(named.Obj().Pkg().Path(), "cloudscale") {
			return named.Obj().Name()
		}
		for _, field := range jsonFields(underlying) {
			f.addType(path+"."+field.key, field.kind, field.optional)
		}
		return "object"
	case *types.Slice:
		f.addType(path+"[]", underlying.Elem(), true)
		return "array"
	case *types.Map:
		f.addType(path+".*", underlying.Elem(), true)
		return "object"
	case *types.Basic:
		if named != nil && underlying.Kind() == types.String {
			f.addValues(path, named)
		}
		return strings.TrimRight(underlying.Name(), "0123456789")
	default:
		return "any"
	}
}

func (f facts) addValues(path string, kind *types.Named) {
	scope := kind.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		if value, ok := scope.Lookup(name).(*types.Const); ok && types.Identical(value.Type(), kind) {
			f.add(path, "=", constant.StringVal(value.Val()))
		}
	}
}

func TestOutputAndRecordsKeepEveryKeyAndType(t *testing.T) {
	t.Parallel()
	golden("json-types").require(t, product(t).jsonTypes(documents))
}

func TestAChangedJSONFieldIsNoticed(t *testing.T) {
	t.Parallel()
	code := strings.ReplaceAll(`type verdict string
		const ok verdict = "fine"
		type result struct {
			Count  int 'json:"count"'
			Checks []struct {
				Verdict verdict 'json:"verdict"'
				Fix     string  'json:"fix,omitempty"'
			} 'json:"checks"'
		}`, "'", "`")
	read := func(code string) facts { return sample(t, code).jsonTypes(documents) }
	requireNoticed(t, read, code, map[string]string{
		`"checks"`: `"results"`, "fix,": "Fix,", "int": "string", `"count"`: `"count,omitempty"`, "fine": "ok",
	})
}
