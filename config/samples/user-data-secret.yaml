# An Ignition config that names the node and fetches the rest from the cluster's
# machine config server. The template language is described in docs/user-data.md.
apiVersion: v1
kind: Secret
metadata:
  name: cloudscale-user-data
  namespace: openshift-machine-api
stringData:
  ignitionHost: api-int.cluster.example.com
  # The PEM certificate of the machine config server's CA. It is the data URL under
  # ignition.security in the installer's worker.ign, decoded.
  ignitionCA: |
    REPLACE_WITH_CA_CERTIFICATE
  userData: |
    local context = std.extVar('context');
    local inline(text) = { source: 'data:;base64,' + std.base64(text) };

    {
      ignition: {
        version: '3.2.0',
        config: { merge: [{ source: 'https://%s:22623/config/worker' % context.data.ignitionHost }] },
        security: { tls: { certificateAuthorities: [inline(context.data.ignitionCA)] } },
      },
      storage: {
        files: [{
          path: '/etc/hostname',
          mode: std.parseOctal('644'),
          overwrite: true,
          contents: inline(context.machine.metadata.name),
        }],
      },
    }
