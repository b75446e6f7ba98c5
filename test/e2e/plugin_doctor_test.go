package e2e

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/testbed/past"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cluster"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/prometheus"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/scenario"
)

const pluginRouteCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.route.openshift.io}
spec:
  group: route.openshift.io
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// requireChecks runs doctor and compares all that is not ok, by "verdict area subject", with a part of its detail.
func (p *plugin) requireChecks(code int, want map[string]string, args ...string) {
	p.Helper()
	p.requireChecksOf("doctor", code, want, args...)
}

func (p *plugin) requireChecksOf(command string, code int, want map[string]string, args ...string) {
	p.Helper()
	got := map[string]string{}
	for _, check := range pluginJSON[doctorJSON](p, code, append([]string{command}, args...)...).Checks {
		key := strings.Join([]string{check.Verdict, check.Area, check.Subject}, " ")
		if part, wanted := want[key]; wanted && strings.Contains(check.Detail, part) {
			got[key] = part
		} else if check.Verdict != "ok" {
			got[key] = check.Detail
		}
	}
	require.Equal(p, want, got)
}

// holdLease stands in for a controller's leader election, which the local cluster does without.
func (p *plugin) holdLease(name string, renewed time.Time) {
	p.s.Create(&coordinationv1.Lease{ObjectMeta: p.s.Meta(name), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("pod-1"), LeaseDurationSeconds: new(int32(3600)), RenewTime: &metav1.MicroTime{Time: renewed},
	}})
}

// routeTo puts a Prometheus behind OpenShift's Route, which admits one login, and returns the plugin with that login.
func (p *plugin) routeTo(address string) (loggedIn *plugin, caFlag string) {
	s := p.s
	s.Kubectl("create", "serviceaccount", "operator")
	s.Kubectl("create", "clusterrolebinding", "operator", "--clusterrole=cluster-admin", "--serviceaccount="+s.Namespace+":operator")
	login, err := s.Cluster.ServiceAccountConfig(s.Ctx, s.Namespace, "operator")
	require.NoError(p, err)
	target, err := url.Parse(address)
	require.NoError(p, err)
	router := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+login.BearerToken {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	p.Cleanup(router.Close)
	require.NoError(p, s.Cluster.EnsureNamespace(s.Ctx, "openshift-monitoring"))
	route := p.file("route.yaml", "---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: thanos-querier}, spec: {host: '"+router.Listener.Addr().String()+"'}}")
	_, err = s.Cluster.Kubectl(s.Ctx, "openshift-monitoring", "create", "-f", route)
	require.NoError(p, err)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: router.Certificate().Raw})
	return p.as(login), "--prometheus-ca-file=" + p.file("ca.pem", string(authority))
}

func TestPluginDoctorFindsEachFault(t *testing.T) {
	t.Parallel()
	crds := (&plugin{T: t}).file("route.yaml", pluginRouteCRD)
	s := scenario.New(t, scenario.WithDedicatedCluster(cluster.Options{CRDs: []string{crds}}))
	p := pluginOf(t, s)
	s.NewMachineSet("app", 1)
	s.NewMachineSet("idle", 0, scenario.Set("flavor", "flex-16-44"))
	s.WaitRunning("app", 1)
	p.holdLease("cluster-api-provider-machineset-leader", time.Now().Add(-2*time.Hour))
	p.requireChecks(1, map[string]string{
		"failed machineset idle":                    `the cloud has no flavor "flex-16-44" (did you mean "flex-16-4"?)`,
		"failed provider leader":                    "nothing holds the Lease",
		"failed companions Deployment":              "neither appuio-machine-api-controllers nor machine-api-controllers exists",
		"failed companions MachineSet controller":   "no MachineSet scales",
		"failed companions nodelink controller":     "nothing holds the Lease",
		"failed companions health-check controller": "nothing holds the Lease",
		"warning metrics Prometheus":                "not checked",
	})

	s.EditMachineSet("idle", scenario.Set("flavor", "flex-16-4"))
	s.Kubectl("delete", "lease", "cluster-api-provider-machineset-leader")
	for _, controller := range []string{"machineset", "nodelink", "healthcheck"} {
		p.holdLease("cluster-api-provider-"+controller+"-leader", time.Now())
	}
	p.holdLease("3a21cedd.appuio.io", time.Now())
	s.Kubectl("create", "deployment", "appuio-machine-api-controllers", "--image=controllers")
	s.Kubectl("patch", "deployment", "appuio-machine-api-controllers", "--subresource=status", "-p", `{"status":{"replicas":1,"readyReplicas":1,"availableReplicas":1}}`)
	p.requireChecks(1, map[string]string{"failed metrics provider": "has no current metric of the provider"},
		"--prometheus", past.Serve(t, "other 1 1\n"))

	scraper, err := prometheus.Start(s.Ctx, s.Cluster, prometheus.Options{Namespace: s.Namespace, Providers: []string{s.Provider.MetricsAddress}, Alerts: []string{"CloudscaleQuotaExceeded"}})
	require.NoError(t, err)
	operator, trust := p.routeTo(scraper.URL)
	s.WaitUntil("doctor to pass", func() bool { return operator.try("doctor", trust).code == 0 })
	p.requireChecks(2, map[string]string{"unknown metrics provider": "access was refused (403)"}, trust)
	s.WaitUntil("the report to show the live provider's metrics", func() bool {
		fleet := pluginJSON[reportJSON[answersJSON]](operator, 0, "report", trust, "--since=1m").Fleet
		return fleet.Machines == 1 && fleet.MachineSets == 2 && fleet.MachinesByFlavor["flex-16-4"] == 1 &&
			fleet.PeakVCPUs == 4 && fleet.ServersMade != nil
	})

	// Without a Prometheus to ask, that check is the same each time.
	s.StopProvider()
	_, err = s.Cluster.Kubectl(s.Ctx, "openshift-monitoring", "delete", "route", "thanos-querier")
	require.NoError(t, err)
	const metrics = "warning metrics Prometheus"
	s.Cloud.ResetRequests()
	secret, foreign := "Secret "+scenario.TokenSecret, s.NewMarker()
	restore := s.Cloud.Inject(cloudsim.Fault{Status: http.StatusInternalServerError})
	p.requireChecks(2, map[string]string{"unknown token " + secret: "", "unknown machineset app": "", "unknown machineset idle": "", metrics: ""})
	restore()

	s.Cloud.AddProject("other").AddToken(foreign)
	s.SetToken(foreign)
	p.freeze(true)
	p.requireChecks(1, map[string]string{
		"failed project " + secret: "may be of another project", "failed machineset app": "the project has no", "failed machineset idle": "the project has no",
		"warning safety freeze and breaker": "cloud writes are frozen", metrics: "",
	})

	s.Cloud.RevokeToken(foreign)
	text := p.run(1, "doctor").stdout
	require.Regexp(t, `FAILED +token +`+secret+`: .*\n +Put a read-write API token`, text)
	require.Empty(t, s.CloudWrites())
}
