# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: v1
data:
  mapi-cloudscale-machineset.json: |
    {
      "uid": "mapi-cloudscale-machineset",
      "title": "Machine API / cloudscale.ch / MachineSet",
      "tags": [
        "machine-api",
        "cloudscale"
      ],
      "schemaVersion": 14,
      "time": {
        "from": "now-6h",
        "to": "now"
      },
      "timezone": "browser",
      "refresh": "1m",
      "templating": {
        "list": [
          {
            "name": "machineset",
            "label": "MachineSet",
            "type": "query",
            "query": "label_values(mapi_cloudscale_machineset_desired_replicas, machineset)",
            "refresh": 2
          }
        ]
      },
      "rows": [
        {
          "title": "",
          "showTitle": false,
          "collapse": false,
          "panels": [
            {
              "id": 1,
              "type": "singlestat",
              "title": "Blocked Machines",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((sum(max by (reason) (mapi_cloudscale_blocked{machineset=\"$machineset\", reason!~\"queued|waiting|volumes_attached\"})))\nor on () 0 * group(mapi_cloudscale_machineset_desired_replicas{machineset=\"$machineset\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "green"
                    },
                    {
                      "value": 0.9990234375,
                      "color": "orange"
                    }
                  ]
                }
              }
            },
            {
              "id": 2,
              "type": "singlestat",
              "title": "Replicas not yet Ready",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max(clamp_min(\n  mapi_cloudscale_machineset_desired_replicas{machineset=\"$machineset\"} - mapi_cloudscale_machineset_ready_replicas, 0\n)))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "green"
                    },
                    {
                      "value": 0.9990234375,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 3,
              "type": "singlestat",
              "title": "Outdated Machines",
              "span": 3,
              "description": "Machines that need replacing to get what the template asks for.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max(mapi_cloudscale_machineset_outdated_machines{machineset=\"$machineset\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "green"
                    },
                    {
                      "value": 0.9990234375,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 4,
              "type": "singlestat",
              "title": "Preflight of the template",
              "span": 3,
              "description": "Whether the spec, token, flavor, image, network and user data would make a server. Quota is not checked.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(min(mapi_cloudscale_machineset_preflight_passed{machineset=\"$machineset\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                },
                {
                  "op": "=",
                  "value": "0",
                  "text": "Failing"
                },
                {
                  "op": "=",
                  "value": "1",
                  "text": "Passed"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "orange"
                    },
                    {
                      "value": 0.9990234375,
                      "color": "green"
                    }
                  ]
                }
              }
            },
            {
              "id": 5,
              "type": "singlestat",
              "title": "Oldest server without a Ready Node",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((ceil(clamp_min(time() - min(mapi_cloudscale_oldest_unready_timestamp_seconds{machineset=\"$machineset\"}), 1)))\nor on () 0 * group(mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "s",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                },
                {
                  "op": "=",
                  "value": "0",
                  "text": "None"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "green"
                    },
                    {
                      "value": 0.4990234375,
                      "color": "blue"
                    },
                    {
                      "value": 899.9990234375,
                      "color": "orange"
                    }
                  ]
                }
              }
            },
            {
              "id": 6,
              "type": "singlestat",
              "title": "Mean time to Ready, last 7 days",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((ceil(\n  sum(increase(mapi_cloudscale_time_to_ready_seconds_sum{machineset=\"$machineset\"}[7d]))\n  / (sum(increase(mapi_cloudscale_time_to_ready_seconds_count{machineset=\"$machineset\"}[7d])) > 0)\n))\nor on () 0 * group(mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\"}))\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "s",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                },
                {
                  "op": "=",
                  "value": "0",
                  "text": "No new Node"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 7,
              "type": "singlestat",
              "title": "New Machines that failed, last 7 days",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(round(sum(increase(\n  mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\", outcome=~\"refused|never_joined|never_ready\"}[7d]\n)))\nand on () mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\"})\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "green"
                    },
                    {
                      "value": 0.9990234375,
                      "color": "orange"
                    }
                  ]
                }
              }
            },
            {
              "id": 8,
              "type": "singlestat",
              "title": "Remediations that failed, last 7 days",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(round(sum(increase(mapi_cloudscale_remediations_total{machineset=\"$machineset\", result=\"failed\"}[7d])))\nand on () mapi_cloudscale_remediations_total{machineset=\"$machineset\"})\nor on () vector(-1)",
                  "legendFormat": "",
                  "instant": true
                }
              ],
              "format": "short",
              "decimals": 0,
              "valueName": "current",
              "valueMaps": [
                {
                  "op": "=",
                  "value": "-1",
                  "text": "No data"
                }
              ],
              "options": {
                "fieldOptions": {
                  "thresholds": [
                    {
                      "value": -1.0009765625,
                      "color": ""
                    },
                    {
                      "value": -0.0009765625,
                      "color": "green"
                    },
                    {
                      "value": 0.9990234375,
                      "color": "orange"
                    }
                  ]
                }
              }
            },
            {
              "id": 9,
              "type": "table",
              "title": "Alerts firing for this set or the whole cluster",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(count by (alertname, severity, machineset) (\n  ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\", machineset=\"$machineset\"}\n  or ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\", machineset=\"\"}\n))\nor on () label_replace(0 * group(mapi_cloudscale_usage:machines:count), \"alertname\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "alertname",
                  "alias": "Alert",
                  "type": "string"
                },
                {
                  "pattern": "severity",
                  "alias": "Severity",
                  "type": "string"
                },
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Firing",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 10,
              "type": "table",
              "title": "What this set waits for",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(label_replace(max by (reason) (mapi_cloudscale_blocked{machineset=\"$machineset\"}), \"work\", \"Machine\", \"\", \"\")\nor count by (work, reason) (label_join(label_replace(\n  group by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds{machineset=\"$machineset\"}),\n\"work\", \"Deletion\", \"\", \"\"), \"reason\", \"\", \"blocked_by\"))\nor max by (work, reason) (label_join(label_replace(\n  mapi_cloudscale_machineset_preflight_problems{machineset=\"$machineset\"},\n\"work\", \"Preflight\", \"\", \"\"), \"reason\", \"\", \"check\"))\nor max by (work, reason) (label_join(label_replace(\n  mapi_cloudscale_rollout_blocked{machineset=\"$machineset\"},\n\"work\", \"Rollout\", \"\", \"\"), \"reason\", \"\", \"cause\")))\nor on () label_replace(0 * group(mapi_cloudscale_machineset_desired_replicas{machineset=\"$machineset\"}), \"work\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "work",
                  "alias": "Work",
                  "type": "string"
                },
                {
                  "pattern": "reason",
                  "alias": "Reason",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Count",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 11,
              "type": "graph",
              "title": "Desired and Ready replicas",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max(mapi_cloudscale_machineset_desired_replicas{machineset=\"$machineset\"})",
                  "legendFormat": "desired",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "max(mapi_cloudscale_machineset_ready_replicas{machineset=\"$machineset\"})",
                  "legendFormat": "Ready",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 12,
              "type": "graph",
              "title": "New Machines in the last hour",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\", outcome=\"ready\"}[1h])))",
                  "legendFormat": "became Ready",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\", outcome=\"refused\"}[1h])))",
                  "legendFormat": "refused",
                  "instant": false
                },
                {
                  "refId": "C",
                  "expr": "round(sum(increase(mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\", outcome=~\"never_.*\"}[1h])))",
                  "legendFormat": "no Ready Node",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 13,
              "type": "graph",
              "title": "Machines removed in the last hour, by reason",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(round(sum by (reason) (increase(mapi_cloudscale_machine_removals_total{machineset=\"$machineset\"}[1h]))) > 0)\nor on () label_replace(0 * group(mapi_cloudscale_machine_outcomes_total{machineset=\"$machineset\"}), \"reason\", \"none\", \"\", \"\")",
                  "legendFormat": "{{reason}}",
                  "instant": false
                }
              ],
              "stack": true,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        },
        {
          "title": "Cost, if you have declared prices",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 14,
              "type": "graph",
              "title": "Cost an hour",
              "span": 12,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (currency) (mapi_cloudscale_machineset_cost_per_hour{machineset=\"$machineset\"})",
                  "legendFormat": "{{currency}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "short",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ]
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
    console.openshift.io/dashboard: "true"
  name: mapi-cloudscale-machineset-dashboard
  namespace: openshift-config-managed
