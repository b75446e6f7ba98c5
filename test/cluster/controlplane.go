package cluster

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	controlPlaneTimeout = 3 * time.Minute

	apiModule = "github.com/openshift/api"
	// apiOfOpenShift416 is of May 2024, a month before that release.
	apiOfOpenShift416 = "v0.0.0-20240527133614-ba11c1587003"
)

func (c *Cluster) startControlPlane(opts Options) error {
	crds, err := machineCRDs(opts.OldMachineCRDs)
	if err != nil {
		return err
	}
	etcd, err := c.newEtcd()
	if err != nil {
		return err
	}
	apiServer, err := c.newAPIServer(opts.APIServerFlags)
	if err != nil {
		return err
	}
	env := &envtest.Environment{
		// Set outright, so that no variable in the caller's shell can point us at a real cluster.
		UseExistingCluster:       ptr.To(false),
		BinaryAssetsDirectory:    c.Dir,
		ControlPlane:             envtest.ControlPlane{Etcd: etcd, APIServer: apiServer},
		ControlPlaneStartTimeout: controlPlaneTimeout,
		ControlPlaneStopTimeout:  controlPlaneTimeout,
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: append(crds, opts.CRDs...), MaxTime: controlPlaneTimeout},
		ErrorIfCRDPathMissing:    true,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{LocalServingHost: "127.0.0.1"},
	}
	env.CRDs = append(env.CRDs, infrastructureCRD())
	if err := c.wrapControlPlaneTools(); err != nil {
		return err
	}
	c.onStop(func() error { return c.stopControlPlane(env) })
	if c.Config, err = env.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	return nil
}

// stopControlPlane kills rather than drains: the data is thrown away, and kube-apiserver would wait
// a minute for the watch of a kubectl that someone left open.
func (c *Cluster) stopControlPlane(env *envtest.Environment) error {
	for _, name := range []string{"kube-apiserver", "etcd"} {
		pidFile := filepath.Join(c.Dir, name+".pid")
		text, err := os.ReadFile(pidFile)
		if err != nil {
			continue // It never started.
		}
		var pid int
		if _, err := fmt.Sscan(string(text), &pid); err != nil {
			return fmt.Errorf("reading %s: %w", pidFile, err)
		}
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		for deadline := time.Now().Add(10 * time.Second); syscall.Kill(pid, 0) == nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		os.Remove(pidFile)
	}
	return env.WebhookInstallOptions.Cleanup()
}

func (c *Cluster) newEtcd() (*envtest.Etcd, error) {
	clients, err := c.FreeAddress()
	if err != nil {
		return nil, err
	}
	peers, err := c.FreeAddress()
	if err != nil {
		return nil, err
	}
	etcd := &envtest.Etcd{URL: &url.URL{Scheme: "http", Host: clients}, DataDir: filepath.Join(c.Dir, "etcd-data")}
	etcd.Configure().Set("listen-peer-urls", "http://"+peers)
	return etcd, nil
}

func (c *Cluster) newAPIServer(flags map[string]string) (*envtest.APIServer, error) {
	address, err := c.FreeAddress()
	if err != nil {
		return nil, err
	}
	apiServer := &envtest.APIServer{CertDir: filepath.Join(c.Dir, "certs")}
	if apiServer.Address, apiServer.Port, err = net.SplitHostPort(address); err != nil {
		return nil, err
	}
	args := apiServer.Configure().
		// Nothing here would make default ServiceAccounts.
		Set("disable-admission-plugins", "ServiceAccount").
		// As on OpenShift, an owner reference takes rights of its own, and a namespace can select its Pods' Nodes.
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement", "PodNodeSelector").
		// A webhook's Service is then looked up by its endpoints, and its cluster IP is never dialled.
		Set("enable-aggregator-routing", "true").
		Set("enable-priority-and-fairness", "false").
		Set("max-requests-inflight", "0").
		Set("max-mutating-requests-inflight", "0").
		// Lets it start on a machine with no default route.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "172.30.0.0/16")
	if !c.workloads {
		// Only the node lifecycle controller would lift the not-ready taint of a new Node.
		args.Append("disable-admission-plugins", "TaintNodesByCondition")
	}
	for name, value := range flags {
		args.Set(name, value)
	}
	return apiServer, os.Mkdir(apiServer.CertDir, 0o700)
}

// wrapControlPlaneTools gives envtest scripts that leave a PID file for the reaper and become the real program.
// They trade memory for CPU, of which the API server uses more than all else together.
func (c *Cluster) wrapControlPlaneTools() error {
	for _, name := range []string{"etcd", "kube-apiserver"} {
		path, err := Tool(name)
		if err != nil {
			return err
		}
		script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --help ] || echo $$ >\"$0.pid\"\nGOGC=400 exec '%s' \"$@\"\n",
			strings.ReplaceAll(path, "'", `'\''`))
		if err := os.WriteFile(filepath.Join(c.Dir, name), []byte(script), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// machineCRDs names files, because their folder holds each CRD once for every feature set.
func machineCRDs(old bool) ([]string, error) {
	module, err := moduleDir(apiModule)
	if old {
		module, err = downloadModule(apiModule + "@" + apiOfOpenShift416)
	}
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range []string{"machines-Default", "machinesets-Default", "machinehealthchecks"} {
		paths = append(paths, filepath.Join(module, "machine/v1beta1/zz_generated.crd-manifests",
			"0000_10_machine-api_01_"+name+".crd.yaml"))
	}
	return paths, nil
}
