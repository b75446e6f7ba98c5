# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: v1
data:
  mapi-cloudscale-fleet.json: |
    {
      "uid": "mapi-cloudscale-fleet",
      "title": "Machine API / cloudscale.ch / Fleet",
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
              "title": "Clusters reporting",
              "span": 3,
              "description": "Clusters from which a leading provider is heard now.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(count(group by (cluster) (mapi_cloudscale_leader == 1)))\nor on () vector(-1)",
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
              "id": 2,
              "type": "singlestat",
              "title": "Clusters gone quiet, last 24 h",
              "span": 3,
              "description": "Their provider, their Prometheus or the remote write has stopped. Nothing else here covers them.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((count(group by (cluster) (last_over_time(mapi_cloudscale_leader[1d])) unless on (cluster) mapi_cloudscale_leader == 1))\nor on () 0 * group(mapi_cloudscale_leader == 1))\nor on () vector(-1)",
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
              "id": 3,
              "type": "singlestat",
              "title": "Clusters with alerts",
              "span": 3,
              "description": "Warnings and critical alerts.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "((count(group by (cluster) (ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\", severity!=\"info\"})))\nor on () 0 * group(mapi_cloudscale_leader == 1))\nor on () vector(-1)",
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
              "id": 4,
              "type": "singlestat",
              "title": "Clusters that cannot read the cloud",
              "span": 3,
              "description": "Several at once point to an outage of cloudscale.ch.",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum(1 - min by (cluster) (mapi_cloudscale_inventory_up)))\nor on () vector(-1)",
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
                    },
                    {
                      "value": 1.9990234375,
                      "color": "red"
                    }
                  ]
                }
              }
            },
            {
              "id": 5,
              "type": "table",
              "title": "Alerts firing",
              "span": 8,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(count by (cluster, alertname, severity, machineset) (\n  group without (prometheus_replica) (ALERTS{service=\"machine-api-provider-cloudscale\", alertstate=\"firing\"})\n))\nor on () label_replace(0 * group(mapi_cloudscale_leader == 1), \"cluster\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "cluster",
                  "alias": "Cluster",
                  "type": "string"
                },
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
              "id": 6,
              "type": "table",
              "title": "Clusters gone quiet",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(time() - max by (cluster) (max_over_time(timestamp(mapi_cloudscale_leader == 1)[1d:1m]))\nunless on (cluster) mapi_cloudscale_leader == 1)\nor on () label_replace(0 * group(mapi_cloudscale_leader == 1), \"cluster\", \"None\", \"\", \"\")",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "cluster",
                  "alias": "Cluster",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Quiet for about",
                  "type": "number",
                  "unit": "s",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 7,
              "type": "table",
              "title": "Clusters",
              "span": 8,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (cluster) (max by (cluster, namespace, machineset) (\n  clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0)\n))",
                  "legendFormat": "Not Ready",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "B",
                  "expr": "sum by (cluster) (max by (cluster, namespace, machineset, reason) (\n  mapi_cloudscale_blocked{reason!~\"queued|waiting|volumes_attached\"}\n))\nor 0 * group by (cluster) (mapi_cloudscale_objects)",
                  "legendFormat": "Blocked",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "C",
                  "expr": "round(max by (cluster) (sum by (cluster, prometheus_replica) (\n  increase(mapi_cloudscale_machine_outcomes_total{outcome=~\"refused|never_joined|never_ready\"}[1d])\n)))\nand on (cluster) mapi_cloudscale_leader == 1",
                  "legendFormat": "Failed, 24 h",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "D",
                  "expr": "round(max by (cluster) (sum by (cluster, prometheus_replica) (increase(mapi_cloudscale_remediations_total[1d]))))\nand on (cluster) mapi_cloudscale_leader == 1",
                  "legendFormat": "Remediated, 24 h",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "E",
                  "expr": "sum by (cluster) (max by (cluster, kind) (mapi_cloudscale_orphaned_resources{kind=~\"server|duplicate_server\"}))",
                  "legendFormat": "Orphans",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "F",
                  "expr": "max by (cluster) (mapi_cloudscale_objects{kind=\"Machine\"})",
                  "legendFormat": "Machines",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "cluster",
                  "alias": "Cluster",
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
                  "alias": "Failed, 24 h",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                },
                {
                  "pattern": "Value #D",
                  "alias": "Remediated, 24 h",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                },
                {
                  "pattern": "Value #E",
                  "alias": "Orphans",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                },
                {
                  "pattern": "Value #F",
                  "alias": "Machines",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            },
            {
              "id": 8,
              "type": "graph",
              "title": "Share of cloud requests that fail",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "(sum by (cluster) (rate(mapi_cloudscale_cloud_requests_total{outcome=~\"throttled|server|malformed|timeout|network\"}[5m]))\n/ sum by (cluster) (rate(mapi_cloudscale_cloud_requests_total[5m])) > 0)\nor on () label_replace(0 * group(mapi_cloudscale_cloud_requests_total), \"cluster\", \"none\", \"\", \"\")",
                  "legendFormat": "{{cluster}}",
                  "instant": false
                }
              ],
              "stack": false,
              "legend": {
                "show": true
              },
              "yaxes": [
                {
                  "format": "percentunit",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "id": 9,
              "type": "graph",
              "title": "Machines by cluster",
              "span": 8,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "max by (cluster) (mapi_cloudscale_objects{kind=\"Machine\"})",
                  "legendFormat": "{{cluster}}",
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
            },
            {
              "id": 10,
              "type": "table",
              "title": "Clusters by provider version",
              "span": 4,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "count by (version) (group by (cluster, version) (mapi_cloudscale_build_info))",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "version",
                  "alias": "Version",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "Clusters",
                  "type": "number",
                  "unit": "short",
                  "decimals": 0
                }
              ]
            }
          ]
        },
        {
          "title": "Cost and quota, of the clusters that declare them",
          "showTitle": true,
          "collapse": true,
          "panels": [
            {
              "id": 11,
              "type": "table",
              "title": "Cost an hour",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "sum by (cluster, currency) (max by (cluster, currency, namespace, machineset) (mapi_cloudscale_machineset_cost_per_hour))",
                  "legendFormat": "MachineSets",
                  "instant": true,
                  "format": "table"
                },
                {
                  "refId": "B",
                  "expr": "sum by (cluster, currency) (max by (cluster, currency, kind) (mapi_cloudscale_wasted_cost_per_hour))",
                  "legendFormat": "Doing no work",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "cluster",
                  "alias": "Cluster",
                  "type": "string"
                },
                {
                  "pattern": "currency",
                  "alias": "Currency",
                  "type": "string"
                },
                {
                  "pattern": "Value #A",
                  "alias": "MachineSets",
                  "type": "number",
                  "unit": "short",
                  "decimals": 2
                },
                {
                  "pattern": "Value #B",
                  "alias": "Doing no work",
                  "type": "number",
                  "unit": "short",
                  "decimals": 2
                }
              ]
            },
            {
              "id": 12,
              "type": "table",
              "title": "The quota that is most used",
              "span": 6,
              "description": "",
              "targets": [
                {
                  "refId": "A",
                  "expr": "topk by (cluster) (1, max by (cluster, resource) (mapi_cloudscale_quota_used / (mapi_cloudscale_quota_limit > 0)))",
                  "legendFormat": "",
                  "instant": true,
                  "format": "table"
                }
              ],
              "styles": [
                {
                  "pattern": "cluster",
                  "alias": "Cluster",
                  "type": "string"
                },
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
  name: mapi-cloudscale-fleet-dashboard
  namespace: openshift-config-managed
