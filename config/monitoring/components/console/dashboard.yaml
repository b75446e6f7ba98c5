# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: v1
data:
  machine-api-provider-cloudscale.json: |
    {
      "uid": "machine-api-provider-cloudscale",
      "title": "Machine API / cloudscale.ch",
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
        "list": []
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
              "title": "Status",
              "span": 3,
              "description": "The worst alert that fires. \"Take a look\" means that none does, but a Machine is blocked or overdue, a server is orphaned, or the cloud cannot be used. \"All well\" takes a provider that reports and rules that are evaluated.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(3 * group(ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\", severity=\"critical\"})\nor 2 * group(ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\", severity=\"warning\"})\nor group(\n  mapi_cloudscale_blocked{reason!~\"queued|waiting|volumes_attached\"} > 0\n  or time() - mapi_cloudscale_oldest_unready_timestamp_seconds >= 900\n  or mapi_cloudscale_orphaned_resources{kind=~\"server|duplicate_server\"} > 0\n  or mapi_cloudscale_breaker_open == 1\n  or mapi_cloudscale_token_healthy == 0\n  or mapi_cloudscale_cloud_writes_frozen == 1\n  or mapi_cloudscale_inventory_up == 0\n)\nor 0 * group(mapi_cloudscale_leader == 1) * group(mapi_cloudscale_usage:machines:count))\nor on () vector(-1)",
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
                  "text": "All well"
                },
                {
                  "op": "=",
                  "value": "1",
                  "text": "Take a look"
                },
                {
                  "op": "=",
                  "value": "2",
                  "text": "Warning"
                },
                {
                  "op": "=",
                  "value": "3",
                  "text": "Critical"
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
                    },
                    {
                      "value": 1.9990234375,
                      "color": "orange"
                    },
                    {
                      "value": 2.9990234375,
                      "color": "red"
                    }
                  ]
                }
              }
            },
            {
              "id": 2,
              "type": "singlestat",
              "title": "Cloud API",
              "span": 3,
              "description": "Whether the provider can use cloudscale.ch, with every token.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(4 * group(mapi_cloudscale_breaker_open == 1)\nor 3 * group(mapi_cloudscale_token_healthy == 0)\nor 2 * group(mapi_cloudscale_cloud_writes_frozen == 1)\nor group(mapi_cloudscale_blocked{reason=~\"cloud_unavailable|throttled\"} > 0)\nor 1 - min(mapi_cloudscale_inventory_up))\nor on () vector(-1)",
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
                  "text": "Working"
                },
                {
                  "op": "=",
                  "value": "1",
                  "text": "Failing"
                },
                {
                  "op": "=",
                  "value": "2",
                  "text": "Writes frozen"
                },
                {
                  "op": "=",
                  "value": "3",
                  "text": "Token refused"
                },
                {
                  "op": "=",
                  "value": "4",
                  "text": "Breaker open"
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
                    },
                    {
                      "value": 1.9990234375,
                      "color": "orange"
                    },
                    {
                      "value": 2.9990234375,
                      "color": "orange"
                    },
                    {
                      "value": 3.9990234375,
                      "color": "red"
                    }
                  ]
                }
              }
            },
            {
              "id": 3,
              "type": "singlestat",
              "title": "Machines",
              "span": 3,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(max(mapi_cloudscale_objects{kind=\"Machine\"}))\nor on () vector(-1)",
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
                      "color": "blue"
                    }
                  ]
                }
              }
            },
            {
              "id": 4,
              "type": "singlestat",
              "title": "Replicas not yet Ready",
              "span": 3,
              "description": "Above zero in every scale-up, and so no fault by itself.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((sum(max by (namespace, machineset) (\n  clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)\n)))\nor on () 0 * group(mapi_cloudscale_objects))\nor on () vector(-1)",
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
              "id": 5,
              "type": "singlestat",
              "title": "Blocked Machines",
              "span": 3,
              "description": "Machines that the provider cannot go on with. The MachineSet's dashboard names the cause.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((sum(max by (namespace, machineset, reason) (mapi_cloudscale_blocked{reason!~\"queued|waiting|volumes_attached\"})))\nor on () 0 * group(mapi_cloudscale_objects))\nor on () vector(-1)",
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
              "id": 6,
              "type": "singlestat",
              "title": "Oldest server without a Ready Node",
              "span": 3,
              "description": "How long its Node has been due to join, to become Ready, or to come back.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((ceil(clamp_min(time() - min(mapi_cloudscale_oldest_unready_timestamp_seconds), 1)))\nor on () 0 * group(mapi_cloudscale_machine_outcomes_total))\nor on () vector(-1)",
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
              "id": 7,
              "type": "singlestat",
              "title": "New Machines that failed, last 24 h",
              "span": 3,
              "description": "Refused by the cloud, or with a Node that never joined or never became Ready.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=~\"refused|never_joined|never_ready\"}[1d])))\nand on () mapi_cloudscale_machine_outcomes_total)\nor on () vector(-1)",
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
              "title": "Orphaned servers",
              "span": 3,
              "description": "Servers of this cluster that no Machine accounts for. They are billed.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(max by (kind) (mapi_cloudscale_orphaned_resources{kind=~\"server|duplicate_server\"})))\nor on () vector(-1)",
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
              "title": "Alerts firing",
              "span": 6,
              "description": "Includes those that Alertmanager silences or inhibits.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(count by (alertname, severity, machineset) (ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\"}))\nor on () label_replace(0 * group(mapi_cloudscale_usage:machines:count), \"alertname\", \"None\", \"\", \"\")",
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
              "title": "MachineSets",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (machineset) (clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0))",
                  "legendFormat": "Not Ready",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "B",
                  "expr": "sum by (machineset) (max by (machineset, reason) (mapi_cloudscale_blocked{reason!~\"queued|waiting|volumes_attached\"}))\nor 0 * group by (machineset) (mapi_cloudscale_machineset_desired_replicas)",
                  "legendFormat": "Blocked",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "C",
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_outdated_machines)",
                  "legendFormat": "Outdated",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "D",
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_desired_replicas)",
                  "legendFormat": "Desired",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Not Ready",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                },
                {
                  "pattern": "Value #B",
                  "alias": "Blocked",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                },
                {
                  "pattern": "Value #C",
                  "alias": "Outdated",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                },
                {
                  "pattern": "Value #D",
                  "alias": "Desired",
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
                  "expr": "sum(max by (namespace, machineset) (mapi_cloudscale_machineset_desired_replicas))",
                  "legendFormat": "desired",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "sum(max by (namespace, machineset) (mapi_cloudscale_machineset_ready_replicas))",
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
                  "expr": "round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=\"ready\"}[1h])))",
                  "legendFormat": "became Ready",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "round(sum(increase(mapi_cloudscale_machine_outcomes_total{outcome=~\"refused|never_joined|never_ready\"}[1h])))",
                  "legendFormat": "failed",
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
              "title": "Cloud requests a minute",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(60 * sum(rate(mapi_cloudscale_cloud_requests_total{outcome=~\"ok|not_found\"}[5m])))\nor on () 0 * group(mapi_cloudscale_cloud_requests_total)",
                  "legendFormat": "succeeded",
                  "instant": false
                },
                {
                  "refId": "B",
                  "expr": "(60 * sum(rate(mapi_cloudscale_cloud_requests_total{outcome!~\"ok|not_found|canceled\"}[5m])))\nor on () 0 * group(mapi_cloudscale_cloud_requests_total)",
                  "legendFormat": "refused or failed",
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
        },
        {
          "title": "Cost and quota, if you have declared them",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 14,
              "type": "table",
              "title": "Cost an hour, by MachineSet",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (machineset, currency) (mapi_cloudscale_machineset_cost_per_hour)",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "machineset",
                  "alias": "MachineSet",
                  "type": "string"
                },
                {
                  "pattern": "currency",
                  "alias": "Currency",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "An hour",
                  "type": "number",
                  "unit": "short",
                  "decimals": 2
                }
              ]
            },
            {
              "id": 15,
              "type": "table",
              "title": "Cost an hour of servers that do no work",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (kind, currency) (mapi_cloudscale_wasted_cost_per_hour)",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "kind",
                  "alias": "Kind",
                  "type": "string"
                },
                {
                  "pattern": "currency",
                  "alias": "Currency",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "An hour",
                  "type": "number",
                  "unit": "short",
                  "decimals": 2
                }
              ]
            },
            {
              "id": 16,
              "type": "table",
              "title": "Quota in use",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (resource) (mapi_cloudscale_quota_used / (mapi_cloudscale_quota_limit > 0))",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "resource",
                  "alias": "Resource",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "In use",
                  "type": "number",
                  "unit": "percentunit",
                  "decimals": 0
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
  name: machine-api-provider-cloudscale-dashboard
  namespace: openshift-config-managed
