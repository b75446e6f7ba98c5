package machines

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Record returns what an annotation holds as JSON, which is zero if there is none.
func Record[T any](object metav1.Object, key string) (record T) {
	if text, ok := object.GetAnnotations()[key]; ok {
		_ = json.Unmarshal([]byte(text), &record) // What can be read of a damaged record is the best there is.
	}
	return record
}

// SetRecord stores a struct of plain fields in an annotation, as JSON.
func SetRecord[T any](object *metav1.ObjectMeta, key string, record T) {
	encoded, _ := json.Marshal(record) //nolint:errchkjson // Such structs always encode.
	metav1.SetMetaDataAnnotation(object, key, string(encoded))
}
