package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func useCloud(ctx context.Context) {
	simulator := cloudsim.Start(cloudsim.Options{Guesses: cloudsim.Guesses{GroupFull: cloudsim.GroupFullDetail}})
	defer simulator.Close()
	simulated := simulator.AddProject("consumer")
	simulated.AddToken(cloudsim.ExampleToken)
	network := simulated.SeedExample(0)

	check(cloud.CheckURL(simulator.URL()))
	var writes []string
	project := must(cloud.NewProject(cloudsim.ExampleToken, cloud.Options{
		URL: simulator.URL(),
		AllowWrite: func(_ context.Context, write cloud.Write) error {
			writes = append(writes, write.Route)
			return nil
		},
	}))
	equal(must(project.Flavors.All(ctx))["flex-16-4"].VCPUs, 4)
	equal(cloud.NetworkOf(must(project.Networks.All(ctx)), network.SubnetUUID).UUID, network.UUID)

	group := must(project.CreateGroup(ctx, "app", cloudsim.ExampleZone, nil))
	request := cloud.ServerRequest{
		Name: "app.example.net", Flavor: "flex-16-4", Image: cloudsim.ExampleImage, Zone: cloudsim.ExampleZone,
		SSHKeys: []string{}, ServerGroups: []string{group.UUID},
		Interfaces: []cloud.InterfaceRequest{{Addresses: []cloud.AddressRequest{{Subnet: network.SubnetUUID}}}},
	}
	server := must(project.CreateServer(ctx, request))
	equal(writes, []string{"POST /v1/server-groups", "POST /v1/servers"})
	check(project.SetServerTags(ctx, server, cloud.Tags{"team": "web"}))
	equal(simulated.Servers()[0].Tags, map[string]string{"team": "web"})
	listed := must(project.Servers.Since(ctx, time.Now())).Get(server.UUID)
	equal(listed.ShortName(), "app")
	equal(listed.Status, cloud.StatusRunning)

	usePools(ctx, project, simulated, listed.Interfaces[0].Addresses[0])
	check(project.DeleteServer(ctx, server))
	equal(len(simulated.Servers()), 0)

	simulated.SetQuota(0, cloudsim.QuotaDetail)
	_, err := project.CreateServer(ctx, request)
	refusal, _ := errors.AsType[*cloud.Error](err)
	equal(refusal.Status, http.StatusBadRequest)
	equal(refusal.Outcome, cloud.OutcomeRefused)
	equal(cloud.HadNoEffect(err), true)

	simulated.SetQuota(cloudsim.NoQuota, cloudsim.Refusal{})
	simulator.Inject(cloudsim.LostReply().On("POST /v1/servers").Once())
	_, err = project.CreateServer(ctx, request)
	equal(cloud.HadNoEffect(err), false)
	equal(len(simulated.Servers()), 1)
	equal(simulator.Count("POST /v1/servers"), 3)
}

func usePools(ctx context.Context, project *cloud.Project, simulated *cloudsim.Project, address cloud.Address) {
	uuid := simulated.AddPool(simulated.AddLoadBalancer("router").UUID, "https").UUID
	pool := must(project.Pools().All(ctx))[uuid]
	member := must(project.CreateMember(ctx, pool, cloud.MemberRequest{
		Name: "app", Address: address.Address, Subnet: address.Subnet.UUID, Port: 443,
	}))
	equal(simulated.Members(uuid)[0].ProtocolPort, 443)
	equal(must(project.DeleteMember(ctx, member)), true)
}
