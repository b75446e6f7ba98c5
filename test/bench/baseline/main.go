// Command baseline is the benchmark's reference: a plain provider on the same upstream controller. It has
// one worker and no cache, looks its server up by tag in every call, and reads the root volume in every
// update. It renders no user data, which is in its favour.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"

	"github.com/go-logr/logr"
	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	upstream "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	namespace := flag.String("namespace", "", "")
	metrics, probes := flag.String("metrics-bind-address", "0", ""), flag.String("health-probe-bind-address", "", "")
	flag.Parse()
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := machinev1.Install(scheme.Scheme); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: *metrics}, HealthProbeBindAddress: *probes,
	})
	if err != nil {
		return err
	}
	gate := featuregate.NewFeatureGate()
	if err := errors.Join(
		gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{featuregate.Feature(features.FeatureGateMachineAPIMigration): {PreRelease: featuregate.Alpha}}),
		mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping),
		upstream.AddWithActuator(mgr, actuator{mgr.GetClient()}, gate),
	); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func call(ctx context.Context, method, path string, body, answer any) error {
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, os.Getenv("CLOUDSCALE_API_URL")+"/v1/"+path, &sent)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("CLOUDSCALE_API_TOKEN"))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode > 299 {
		return fmt.Errorf("%s %s: HTTP %d", method, path, response.StatusCode)
	} else if answer == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

func lookUp(ctx context.Context, machine *machinev1.Machine) (*cloud.Server, error) {
	var servers []*cloud.Server
	if err := call(ctx, http.MethodGet, "servers?tag:"+machines.NameTag+"="+machine.Name, nil, &servers); err != nil || len(servers) == 0 {
		return nil, err
	}
	return servers[0], nil
}

type actuator struct{ client client.Client }

func (actuator) Exists(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	server, err := lookUp(ctx, machine)
	return server != nil, err
}

func (a actuator) Create(ctx context.Context, machine *machinev1.Machine) error {
	server, err := lookUp(ctx, machine)
	if err != nil || server != nil {
		return err
	}
	spec := machines.Spec(machine).Spec
	if err := call(ctx, http.MethodPost, "servers", cloud.ServerRequest{
		Name: spec.ServerName(machine.Name), Flavor: spec.Flavor, Image: spec.Image, Zone: spec.Zone, SSHKeys: []string{},
		Tags:       machines.IdentityOf(machine).Tags(),
		Interfaces: []cloud.InterfaceRequest{{Addresses: []cloud.AddressRequest{{Subnet: spec.Interfaces[0].Addresses[0].SubnetUUID}}}},
	}, &server); err != nil {
		return err
	}
	return a.mirror(ctx, machine, server)
}

func (a actuator) Update(ctx context.Context, machine *machinev1.Machine) error {
	server, err := lookUp(ctx, machine)
	if err != nil || server == nil {
		return err
	}
	if root := server.RootVolume().UUID; root != "" {
		if err := call(ctx, http.MethodGet, "volumes/"+root, nil, &cloud.Volume{}); err != nil {
			return err
		}
	}
	return a.mirror(ctx, machine, server)
}

func (actuator) Delete(ctx context.Context, machine *machinev1.Machine) error {
	server, err := lookUp(ctx, machine)
	if err != nil || server == nil {
		return err
	}
	return call(ctx, http.MethodDelete, "servers/"+server.UUID, nil, nil)
}

func (a actuator) mirror(ctx context.Context, machine *machinev1.Machine, server *cloud.Server) error {
	if machines.Provisioned(machine) {
		return nil
	}
	before := machine.DeepCopy()
	machine.Spec.ProviderID = new(providerspec.ProviderID(server.UUID))
	if err := a.client.Patch(ctx, machine, client.MergeFrom(before)); err != nil {
		return err
	}
	before = machine.DeepCopy()
	machine.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: server.Interfaces[0].Addresses[0].Address}}
	return a.client.Status().Patch(ctx, machine, client.MergeFrom(before))
}
