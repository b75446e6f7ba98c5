package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func (d *demo) rebootHungNode(ctx context.Context) error {
	infra, err := d.machines(ctx, "infra")
	if err != nil {
		return err
	}
	if err := d.kubectl(ctx, "apply", "-f", "test/demo/repair-healthcheck.yaml"); err != nil {
		return err
	}
	name, uuid := infra[0].Name, strings.TrimPrefix(*infra[0].Spec.ProviderID, "cloudscale://")
	d.kubelets.RunOn(func(server cloudsim.Server) bool { return server.UUID != uuid || server.Boots > 1 })
	d.say("the kubelet of %s hangs until its server boots again", name)
	for _, reason := range []string{"ServerOperationBegun", "ServerOperationSucceeded"} {
		if err := d.waitEvent(ctx, name, reason); err != nil {
			return err
		}
	}
	if server, exists := d.project.Server(uuid); !exists || server.Boots != 2 {
		return fmt.Errorf("the server was to stay and boot once more, and has booted %d times", server.Boots)
	}
	d.say("the Machine has the same server and address, and nothing was replaced")
	return errors.Join(d.kubectl(ctx, "delete", "machinehealthcheck", "infra"),
		d.waitRunning(ctx, map[string]int{"worker": 10, "infra": 5}))
}
