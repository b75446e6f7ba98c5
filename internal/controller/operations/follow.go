package operations

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// followServer writes what a resize has reached to the Machine, and then to the Node: the nodelink controller
// would put back the labels of the Machine's spec.
func (s *scope) followServer(ctx context.Context, server *cloud.Server) error {
	size, spec := s.operation.Size, machines.Spec(s.machine).Spec
	flavor, resized := server.Flavor.Slug, server.Flavor.Slug == size.Flavor
	var err error
	if resized && spec.Flavor != flavor {
		err = machines.SetSpecField(s.machine, "flavor", json.RawMessage(strconv.Quote(flavor)))
	}
	if resized {
		metav1.SetMetaDataLabel(&s.machine.ObjectMeta, machinecontroller.MachineInstanceTypeLabelName, flavor)
		setInstanceType(s.machine.Spec.Labels, flavor)
	}
	if grown := size.RootVolumeGB; grown > 0 && server.RootVolume().SizeGB >= grown && spec.RootVolumeSizeGB != grown {
		err = errors.Join(err, machines.SetSpecField(s.machine, "rootVolumeSizeGB",
			json.RawMessage(strconv.Itoa(grown))))
	}
	if err == nil && !equality.Semantic.DeepEqual(s.machine, s.stored) {
		err = s.save(ctx)
	}
	if apierrors.IsInvalid(err) {
		s.machine = s.stored.DeepCopy()
		return failed("the server was resized, but the Machine's spec cannot follow: %v", err)
	}
	if err != nil || !resized {
		return err
	}
	return s.editNode(ctx, func(node *corev1.Node) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelInstanceTypeStable, flavor)
		setInstanceType(node.Labels, flavor)
	})
}

// setInstanceType changes the labels that are there. The cloud controller manager sets them only once.
func setInstanceType(labels map[string]string, flavor string) {
	for _, key := range []string{corev1.LabelInstanceTypeStable, corev1.LabelInstanceType} {
		if _, found := labels[key]; found {
			labels[key] = flavor
		}
	}
}
