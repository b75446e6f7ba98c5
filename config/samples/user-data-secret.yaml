# An Ignition config that names the node and fetches the rest from the cluster's
# machine config server. The template language is described in docs/guides/user-data.md.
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
      // The cloud reads the host keys off the serial console. They tell the provider that the guest has booted.
      systemd: {
        units: [{
          name: 'print-ssh-host-keys.service',
          enabled: true,
          contents: std.lines([
            '[Unit]',
            'Description=Show the SSH host keys on the serial console',
            'Wants=sshd-keygen.target',
            'After=sshd-keygen.target',
            '[Service]',
            'Type=oneshot',
            'ExecStart=/bin/sh -c "%s"' % std.join('; ', [
              'exec >/dev/ttyS0',
              'echo -----BEGIN SSH HOST KEY KEYS-----',
              'cat /etc/ssh/ssh_host_*_key.pub',
              'echo -----END SSH HOST KEY KEYS-----',
            ]),
            '[Install]',
            'WantedBy=multi-user.target',
          ]),
        }],
      },
    }
