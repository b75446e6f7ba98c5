package cloud

import (
	"reflect"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

// escapeText escapes every string of a decoded resource, since anyone in the project may name things.
// Tags are left as they are, because they are written back. Errors, events and conditions escape those.
func escapeText(resource any) { escapeValue(reflect.ValueOf(resource)) }

func escapeValue(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if value.CanSet() {
			value.SetString(fault.Escape(value.String()))
		}
	case reflect.Pointer:
		if value.CanInterface() {
			escapeValue(value.Elem())
		}
	case reflect.Slice:
		for i := range value.Len() {
			escapeValue(value.Index(i))
		}
	case reflect.Struct:
		for i := range value.NumField() {
			escapeValue(value.Field(i))
		}
	}
}
