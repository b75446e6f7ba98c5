package cloudsim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestAServerFollowsTheClock(t *testing.T) {
	f := start(t, cloudsim.Options{
		ListLag: time.Second, CreateLatency: 10 * time.Second, VolumeTime: 5 * time.Second,
		VolumeLag: time.Second, BootTime: time.Minute, DeleteTime: time.Minute,
	})
	pending := f.background("POST servers", serverRequest(object{"user_data": "{}", "volume_size_gb": 80, "tags": tags{"a": "b"}}))
	f.eventually(func() bool { return len(f.Servers()) == 1 })
	made := f.Servers()[0]
	server, root := "servers/"+made.UUID, "volumes/"+made.RootVolumeUUID
	assert.Equal(t, "{}", made.UserData)
	assert.Contains(t, string(made.CreateRequest), `"volume_size_gb":80`)
	assert.Equal(t, "[]", f.get("servers").body)
	f.clock.Step(time.Second)
	assert.Len(t, f.get("servers").at(""), 1)
	assert.Empty(t, pending)

	f.clock.Step(9 * time.Second)
	reply := <-pending
	require.Equal(t, 201, reply.status)
	assert.Equal(t, "changing", reply.at("status"))
	assert.Equal(t, f.cloud.URL()+"/v1/"+server, reply.at("href"))
	assert.Equal(t, "2030-01-02T03:04:05.000000Z", reply.at("created_at"))
	assert.Equal(t, made.PublicAddresses()[0], reply.at("interfaces.0.addresses.0.address"))
	assert.Nil(t, reply.at("volumes.0.uuid"))
	assert.Nil(t, reply.at("ssh_host_keys"))
	f.want(400, "DELETE "+server, nil)

	f.clock.Step(5 * time.Second)
	assert.Equal(t, made.RootVolumeUUID, f.get(server).at("volumes.0.uuid"))
	f.want(404, "GET "+root, nil)
	f.clock.Step(time.Second)
	assert.Empty(t, f.get(root).at("tags"))
	assert.EqualValues(t, 80, f.get(root).at("size_gb"))

	f.clock.Step(53 * time.Second)
	assert.False(t, f.Servers()[0].Booted)
	f.clock.Step(time.Second)
	assert.True(t, f.Servers()[0].Booted)
	assert.Equal(t, "running", f.get("servers").at("0.status"))

	f.want(204, "DELETE "+server, nil)
	f.want(204, "DELETE "+server, nil)
	assert.Equal(t, "changing", f.get(server).at("status"))
	f.clock.Step(time.Minute)
	f.want(404, "DELETE "+server, nil)
	assert.Len(t, f.History(), 2)
}

func TestRefusedCreatesNameTheFieldAndKeepNothing(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.AddServer(cloudsim.ServerSeed{Name: "first"}) // takes 10.0.0.10
	f.AddCustomImage("far", "rma1")
	f.AddFlavor("far-1-1", 1, 1, "rma1")
	f.RemoveFlavor("plus-32-8")
	farNetwork := f.AddNetwork(cloudsim.NetworkSeed{Zone: "rma1"})
	otherNetwork := f.AddNetwork(cloudsim.NetworkSeed{})
	farGroup := f.AddServerGroup(cloudsim.ServerGroupSeed{Name: "far", Zone: "rma1"})

	for field, values := range map[string][]any{
		"name":           {"", nil, "Upper", "under_score", "-dash", 7},
		"flavor":         {"", "flex-1-99", "far-1-1", "plus-32-8"},
		"image":          {"", "custom:far"},
		"ssh_keys":       {nil, "key"},
		"tags":           {nil, object{"a": 1}, object{"a": nil}},
		"volume_size_gb": {9, "ten"},
		"volumes":        {[]object{{"type": "bulk", "size_gb": 150}}},
		"password":       {"hunter2"},
		"server_groups":  {[]string{unknownUUID}, []string{"x"}, []string{farGroup.UUID}},
		"interfaces": {
			nil, []object{}, []object{{}}, []object{{"network": unknownUUID}}, []object{{"network": farNetwork.UUID}},
			fixedAddress("10.0.0.10"), fixedAddress("10.9.0.1"), fixedAddress("10.0.0.0"),
			[]object{{"network": otherNetwork.UUID, "addresses": []object{{"subnet": cloudsim.ExampleSubnetUUID}}}},
			[]object{{"network": cloudsim.ExampleNetworkUUID, "addresses": nil}},
		},
	} {
		for _, value := range values {
			request := serverRequest(object{"interfaces": fixedAddress("10.0.0.99")})
			request[field] = value
			refusal := f.want(400, "POST servers", request)
			assert.Len(t, refusal.at(""), 1, refusal.body)
			assert.IsType(t, "", refusal.at(field))
		}
	}
	assert.Equal(t, "This field is required.", f.want(400, "POST servers", object{}).at("image"))
	f.want(400, "POST servers", `{"name":`)
	f.want(400, "POST servers", serverRequest(object{"interfaces": fixedAddress("10.0.0.99"), "use_public_network": false}))
	f.want(404, "POST servers", serverRequest(object{"interfaces": fixedAddress("10.0.0.99"), "image": "custom:missing"}))
	assert.Len(t, f.Servers(), 1)
	f.create(object{"interfaces": fixedAddress("10.0.0.99")})
}

func TestInterfaces(t *testing.T) {
	f := start(t, cloudsim.Options{})
	made := f.create(object{"use_ipv6": false, "interfaces": []object{
		{"network": cloudsim.ExampleNetworkUUID},
		{"network": "public"},
		{"network": cloudsim.ExampleNetworkUUID, "addresses": []object{}},
		fixedAddress("10.0.0.11")[0],
		{"addresses": []object{{"subnet": cloudsim.ExampleSubnetUUID}}},
	}})
	assert.Equal(t, []string{"10.0.0.10", "10.0.0.11", "10.0.0.12"}, f.Servers()[0].PrivateAddresses())
	assert.Equal(t, "public", made.at("interfaces.1.type"))
	assert.Len(t, made.at("interfaces.1.addresses"), 1)
	assert.Equal(t, []any{}, made.at("interfaces.2.addresses"))

	server, public := "servers/"+made.uuid(), f.Servers()[0].PublicAddresses()
	f.want(400, "PATCH "+server, object{"interfaces": fixedAddress("10.9.0.1")})
	f.want(400, "POST servers", serverRequest(object{"interfaces": fixedAddress("10.0.0.10")}))
	f.want(204, "PATCH "+server, object{"interfaces": append(fixedAddress("10.0.0.11"), object{"network": "public"})})
	assert.Len(t, f.get(server).at("interfaces"), 2)
	assert.Equal(t, public, f.Servers()[0].PublicAddresses())
	f.create(object{"interfaces": fixedAddress("10.0.0.10")})

	both := f.create(object{"use_private_network": true})
	assert.EqualValues(t, 6, both.at("interfaces.0.addresses.1.version"))
	assert.Equal(t, "default", both.at("interfaces.1.network.name"))
}

func TestAFullSubnetRefusesUntilAnAddressIsFreed(t *testing.T) {
	f := start(t, cloudsim.Options{})
	small := f.AddNetwork(cloudsim.NetworkSeed{CIDR: "10.200.0.0/28"})
	request := object{"interfaces": []object{{"network": small.UUID}}}
	for range 5 {
		f.create(request)
	}
	f.want(400, "POST servers", serverRequest(request))
	f.DeleteServer(f.Servers()[2].UUID)
	assert.Equal(t, "10.200.0.12", f.create(request).at("interfaces.0.addresses.0.address"))
}

func TestPatchesAndActions(t *testing.T) {
	f := start(t, cloudsim.Options{ActionTime: time.Second})
	server := "servers/" + f.create(object{"tags": tags{"old": "x"}}).uuid()
	settlesAs := func(status string) {
		assert.Equal(t, "changing", f.get(server).at("status"))
		f.clock.Step(time.Second)
		assert.Equal(t, status, f.get(server).at("status"))
	}
	assert.Contains(t, f.want(400, "PATCH "+server, object{"name": "a", "tags": tags{}}).at("detail"), "Only one attribute")
	f.want(400, "PATCH "+server, object{"status": "stopped"})
	f.want(400, "PATCH "+server, object{"flavor": "plus-32-8"})
	f.want(400, "POST "+server+"/start", nil)
	f.get(server)
	f.want(204, "PATCH "+server, object{"tags": tags{"new": "y"}})
	assert.Equal(t, object{"new": "y"}, f.get(server).at("tags"))

	f.want(204, "POST "+server+"/stop", nil)
	settlesAs("stopped")
	f.want(204, "PATCH "+server, object{"flavor": "plus-32-8"})
	settlesAs("stopped")
	assert.EqualValues(t, 8, f.get(server).at("flavor.vcpu_count"))
	f.want(204, "POST "+server+"/start", nil)
	settlesAs("running")
	f.want(204, "POST "+server+"/reboot", nil)
	settlesAs("running")
}

func TestTagFilters(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.create(object{"tags": tags{"role": "a b"}})
	f.create(object{"tags": tags{"role": "c"}})
	f.create(nil)
	for query, count := range map[string]int{"": 3, "tag:role=a+b": 1, "tag%3Arole=c": 1, "tag:role=": 2, "tag:role": 2, "tag:other=": 0} {
		assert.Len(t, f.get("servers?"+query).at(""), count, query)
	}
	const two = "servers?tag:role=&tag:other=x"
	f.want(400, "GET "+two, nil)
	f.guess(cloudsim.Guesses{TagFilters: cloudsim.FirstFilterWins})
	assert.Len(t, f.get(two).at(""), 2)
	f.guess(cloudsim.Guesses{TagFilters: cloudsim.LastFilterWins})
	assert.Empty(t, f.get(two).at(""))
}

func TestWhatGoesWithAServerAndWhatStays(t *testing.T) {
	f := start(t, cloudsim.Options{})
	group := f.AddServerGroup(cloudsim.ServerGroupSeed{Name: "g"})
	id := f.create(object{"interfaces": fixedAddress("10.0.0.5"), "server_groups": []string{group.UUID}, "volumes": []object{{"size_gb": 20}}}).uuid()
	data := f.AddVolume(cloudsim.VolumeSeed{ServerUUID: id})
	pool := f.AddPool(f.AddLoadBalancer("lb").UUID, "pool")
	f.AddMember(pool.UUID, cloudsim.MemberSeed{Address: "10.0.0.5", ProtocolPort: 443})
	ip := f.AddFloatingIP(id)
	assert.Equal(t, data.UUID, f.get("servers/"+id).at("volumes.2.uuid"))

	f.want(204, "DELETE servers/"+id, nil)
	assert.Len(t, f.Volumes(), 2)
	assert.Empty(t, f.get("volumes/"+data.UUID).at("server_uuids"))
	assert.Empty(t, f.ServerGroups()[0].Servers)
	assert.Len(t, f.Members(pool.UUID), 1)
	assert.Nil(t, f.get("floating-ips/"+ip.Address).at("server"))
	f.create(object{"interfaces": fixedAddress("10.0.0.5")})
}

func TestGuessesCanBeSwitched(t *testing.T) {
	f := start(t, cloudsim.Options{BootTime: time.Hour})
	a, b := f.AddServerGroup(cloudsim.ServerGroupSeed{Name: "a"}), f.AddServerGroup(cloudsim.ServerGroupSeed{Name: "b"})
	twoGroups := object{"server_groups": []string{a.UUID, b.UUID}}
	server := "servers/" + f.create(twoGroups).uuid()
	f.want(204, "PATCH "+server, object{"tags": tags{}})

	f.guess(cloudsim.Guesses{
		UnknownImageStatus: 400, MismatchStatus: 409, RootVolumeInheritsTags: true,
		OneGroupPerServer: true, AllowDeleteWhileCreating: true, RefusePatchWhileChanging: true,
	})
	f.want(400, "POST servers", serverRequest(object{"image": "missing"}))
	f.want(409, "POST servers", serverRequest(object{"interfaces": fixedAddress("10.9.0.1")}))
	f.want(400, "POST servers", serverRequest(twoGroups))
	f.want(400, "PATCH "+server, object{"tags": tags{}})
	f.want(204, "DELETE "+server, nil)
	f.create(object{"tags": tags{"a": "b"}})
	assert.Equal(t, tags{"a": "b"}, f.Volumes()[0].Tags)
}

func TestChangesByHandShowInTheAPI(t *testing.T) {
	f := start(t, cloudsim.Options{})
	group := f.AddServerGroup(cloudsim.ServerGroupSeed{Name: "g"})
	seeded := f.AddServer(cloudsim.ServerSeed{UUID: unknownUUID, Name: "old", Groups: []string{group.UUID}, CreatedAt: time.Unix(0, 0)})
	id := seeded.UUID
	data := f.AddVolume(cloudsim.VolumeSeed{ServerUUID: id})
	shows := func(path string, value any) { t.Helper(); assert.Equal(t, value, f.get("servers").at("0."+path)) }
	shows("uuid", unknownUUID)
	shows("created_at", "1970-01-01T00:00:00.000000Z")

	f.SetStatus(id, cloudsim.StatusPaused)
	shows("status", "paused")
	f.SetServerTags(id, tags{"k": "v"})
	f.Servers()[0].Tags["k"] = "only a copy"
	shows("tags.k", "v")
	f.SetServerName(id, "new")
	shows("name", "new")
	f.SetFlavor(id, "plus-16-4")
	shows("flavor.slug", "plus-16-4")
	f.SetAddresses(id, "10.0.3.3", "203.0.113.9")
	shows("interfaces.0.addresses.0.subnet.uuid", cloudsim.ExampleSubnetUUID)
	shows("interfaces.1.type", "public")
	f.DeleteServerGroup(group.UUID)
	shows("server_groups", []any{})
	f.DetachVolume(data.UUID)
	assert.Len(t, f.get("servers").at("0.volumes"), 1)
	f.SetVolumeTags(data.UUID, tags{"k": "v"})
	assert.Equal(t, data.UUID, f.get("volumes?tag:k=v").at("0.uuid"))

	unhide := f.HideServers(id)
	assert.Empty(t, f.get("servers").at(""))
	f.get("servers/" + id)
	unhide()
	shows("uuid", id)
	f.HideServers()
	made := f.create(nil).uuid()
	assert.Empty(t, f.get("servers").at(""))
	f.UnhideServers()
	f.DeleteServer(id)
	shows("uuid", made)

	var history []string
	for _, e := range f.History() {
		history = append(history, fmt.Sprintf("%s %s %v %v", e.Kind, e.Name, e.ByHand, e.Tags))
	}
	assert.Equal(t, []string{"created old true map[]", "created worker.example.net false map[]", "deleted new true map[k:v]"}, history)
	assert.Panics(t, func() { f.SetStatus(id, cloudsim.StatusStopped) })
}

func TestExampleIndexesShareNoAddress(t *testing.T) {
	seen := map[string]bool{}
	for _, index := range []int{0, 1, 16, cloudsim.MaxCIDRIndex} {
		cloud := cloudsim.Start(cloudsim.Options{})
		t.Cleanup(cloud.Close)
		project := cloud.AddProject("p")
		project.SeedExample(index)
		for range 1000 {
			s := project.AddServer(cloudsim.ServerSeed{Name: "s", Interfaces: []cloudsim.Interface{{Type: "public"}, {NetworkUUID: cloudsim.ExampleNetworkUUID}}})
			for _, address := range append(s.PublicAddresses(), s.PrivateAddresses()...) {
				seen[address] = true
			}
		}
	}
	assert.Equal(t, 4*1000*3, len(seen))
}

func TestBootsGrowWithEachStartAndReboot(t *testing.T) {
	f := start(t, cloudsim.Options{})
	id := f.create(nil).uuid()
	var boots []int
	for _, action := range []string{"start", "reboot", "stop", "reboot", "start", "stop"} {
		require.NoError(t, f.send("POST servers/"+id+"/"+action, nil).err)
		boots = append(boots, f.Servers()[0].Boots)
	}
	assert.Equal(t, []int{1, 2, 2, 2, 3, 3}, boots, "a refused action boots nothing")
	f.SetStatus(id, cloudsim.StatusRunning)
	f.SetStatus(id, cloudsim.StatusPaused)
	f.SetStatus(id, cloudsim.StatusRunning)
	assert.Equal(t, 4, f.Servers()[0].Boots)
}

func TestAWholeNameOver63CharactersCanBeRefused(t *testing.T) {
	f := start(t, cloudsim.Options{})
	longest := strings.Repeat("a", 51) + ".example.net"
	server := "servers/" + f.create(object{"name": "a" + longest}).uuid()
	f.guess(cloudsim.Guesses{RefuseLongServerNames: true})
	f.create(object{"name": longest})
	assert.Contains(t, f.want(400, "POST servers", serverRequest(object{"name": "a" + longest})).at("name"), "63")
	f.want(204, "PATCH "+server, object{"name": "renamed-" + longest})
}
