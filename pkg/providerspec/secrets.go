package providerspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// secretReference returns non-nil for a faulty reference too: nil would mean
// another token, or no user data.
func (d *decoder) secretReference(n node) *corev1.LocalObjectReference {
	if n.value == nil {
		return nil
	}
	o, ok := d.object(n, "name")
	if !ok {
		return &corev1.LocalObjectReference{}
	}
	return &corev1.LocalObjectReference{Name: d.text(o.get("name"), d.required("the name of a Secret"), d.checkSecretName)}
}

// checkSecretName never quotes the name: it may be the token itself.
func (d *decoder) checkSecretName(n node, name string) {
	if strings.TrimSpace(name) != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		d.fail(n, "is not a valid name for a Secret", "use lower case letters, digits, hyphens and dots")
	}
}

func (d *decoder) selector(n node) *metav1.LabelSelector {
	errorsBefore, unknownBefore := len(d.errors), len(d.unknownFields)
	o, ok := d.object(n, "matchLabels", "matchExpressions")
	if !ok {
		return nil
	}
	hasUnknownFields := len(d.unknownFields) > unknownBefore

	selector := &metav1.LabelSelector{}
	for key, entry := range d.entries(o.get("matchLabels")) {
		if selector.MatchLabels == nil {
			selector.MatchLabels = map[string]string{}
		}
		// A null stays, as the empty value: dropping it would select more Secrets.
		selector.MatchLabels[key] = d.text(entry, func(n node, value string) {
			d.checkSelector(n, metav1.LabelSelector{MatchLabels: map[string]string{key: value}})
		})
	}
	for _, item := range d.list(o.get("matchExpressions")) {
		selector.MatchExpressions = append(selector.MatchExpressions, d.requirement(item))
	}

	switch {
	case len(d.errors) > errorsBefore || len(selector.MatchLabels)+len(selector.MatchExpressions) > 0:
	case hasUnknownFields:
		d.fail(n, "has only unknown fields, so it would select every Secret in the namespace", "put labels under matchLabels")
	default:
		d.warn(n, "is empty, so it selects every Secret in the namespace, the API token included", "add matchLabels")
	}
	return selector
}

func (d *decoder) requirement(n node) metav1.LabelSelectorRequirement {
	before := len(d.errors)
	var requirement metav1.LabelSelectorRequirement
	if o, ok := d.object(n, "key", "operator", "values"); ok {
		requirement.Key = d.text(o.get("key"))
		requirement.Operator = metav1.LabelSelectorOperator(d.text(o.get("operator")))
		for _, item := range d.list(o.get("values")) {
			requirement.Values = append(requirement.Values, d.text(item))
		}
	}
	if len(d.errors) == before {
		d.checkSelector(n, metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}})
	}
	return requirement
}

// checkSelector is given one term at a time, because Kubernetes reports only
// the first fault, in map order.
func (d *decoder) checkSelector(n node, term metav1.LabelSelector) {
	if _, err := metav1.LabelSelectorAsSelector(&term); err != nil {
		d.fail(n, "is not a valid selector: "+clip(strings.Join(strings.Fields(err.Error()), " "), 200), "")
	}
}
