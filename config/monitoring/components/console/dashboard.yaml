# Generated from config/monitoring by "go generate ./config/monitoring".
apiVersion: v1
data:
  machine-api-provider-cloudscale.json: |
    {
      "refresh": "1m",
      "rows": [
        {
          "collapse": false,
          "panels": [
            {
              "description": "Anything but 1 means that no provider is at work, or two are.",
              "format": "short",
              "id": 1,
              "span": 2,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_leader)",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Leader",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 2,
              "span": 2,
              "targets": [
                {
                  "expr": "max(mapi_cloudscale_objects{kind=\"Machine\"})",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Machines",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 3,
              "span": 2,
              "targets": [
                {
                  "expr": "sum(clamp_min(mapi_cloudscale_machineset_desired_replicas - mapi_cloudscale_machineset_ready_replicas, 0))",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Missing replicas",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 4,
              "span": 2,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_blocked{reason!~\"queued|waiting\"}) or 0 * max(mapi_cloudscale_leader)",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Blocked Machines",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 5,
              "span": 2,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_orphaned_resources{kind=~\"server|duplicate_server\"})",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Stray servers",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "percentunit",
              "id": 6,
              "span": 2,
              "targets": [
                {
                  "expr": "max(mapi_cloudscale:old_deletions:ratio)",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Deleting for over 6 h",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "Empty when all is well.",
              "id": 7,
              "span": 6,
              "styles": [
                {
                  "alias": "machineset",
                  "pattern": "machineset",
                  "type": "string"
                },
                {
                  "alias": "reason",
                  "pattern": "reason",
                  "type": "string"
                },
                {
                  "alias": "Machines",
                  "decimals": 0,
                  "pattern": "Value #A",
                  "type": "number",
                  "unit": "short"
                }
              ],
              "targets": [
                {
                  "expr": "sum by (machineset, reason) (mapi_cloudscale_blocked)",
                  "format": "table",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "What blocks Machines",
              "type": "table"
            },
            {
              "description": "",
              "id": 8,
              "span": 6,
              "styles": [
                {
                  "alias": "machine",
                  "pattern": "machine",
                  "type": "string"
                },
                {
                  "alias": "blocked_by",
                  "pattern": "blocked_by",
                  "type": "string"
                },
                {
                  "alias": "Deleting for",
                  "decimals": 0,
                  "pattern": "Value #A",
                  "type": "number",
                  "unit": "s"
                }
              ],
              "targets": [
                {
                  "expr": "time() - min by (machine, blocked_by) (mapi_cloudscale_machine_deletion_timestamp_seconds)",
                  "format": "table",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Deletions under way",
              "type": "table"
            }
          ],
          "showTitle": true,
          "title": "Overview"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "id": 9,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_desired_replicas)",
                  "instant": false,
                  "legendFormat": "{{machineset}} desired",
                  "refId": "A"
                },
                {
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_ready_replicas)",
                  "instant": false,
                  "legendFormat": "{{machineset}} ready",
                  "refId": "B"
                }
              ],
              "title": "Desired and ready replicas",
              "type": "graph",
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
              "description": "",
              "id": 10,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": true,
              "targets": [
                {
                  "expr": "sum by (phase) (label_replace(mapi_cloudscale_machines, \"phase\", \"none\", \"phase\", \"\"))",
                  "instant": false,
                  "legendFormat": "{{phase}}",
                  "refId": "A"
                }
              ],
              "title": "Machines by phase",
              "type": "graph",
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
              "description": "",
              "id": 11,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (machineset, direction) (mapi_cloudscale:scale_events:increase1h)",
                  "instant": false,
                  "legendFormat": "{{machineset}} {{direction}}",
                  "refId": "A"
                }
              ],
              "title": "Servers made and removed in the last hour",
              "type": "graph",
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
              "description": "",
              "id": 12,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (source, reason) (mapi_cloudscale:scale_failures:increase1h)",
                  "instant": false,
                  "legendFormat": "{{reason}} ({{source}})",
                  "refId": "A"
                }
              ],
              "title": "Why scaling failed in the last hour",
              "type": "graph",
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
              "description": "",
              "id": 13,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "histogram_quantile(0.9, sum by (step, le) (rate(mapi_cloudscale_step_duration_seconds_bucket[1h])))",
                  "instant": false,
                  "legendFormat": "{{step}}",
                  "refId": "A"
                }
              ],
              "title": "Duration of each step, 90th percentile of the last hour",
              "type": "graph",
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "description": "",
              "id": 14,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "time() - min by (step) (mapi_cloudscale_oldest_step_timestamp_seconds)",
                  "instant": false,
                  "legendFormat": "{{step}}",
                  "refId": "A"
                }
              ],
              "title": "Longest wait in each step now",
              "type": "graph",
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ],
          "showTitle": true,
          "title": "Scaling"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "format": "short",
              "id": 15,
              "span": 3,
              "targets": [
                {
                  "expr": "mapi_cloudscale_usage:nodes_covered:sum",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Nodes covered by health checks",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 16,
              "span": 3,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale:remediation_short_circuited:max)",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Health checks short-circuited",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 17,
              "span": 3,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale:machines_outside_sets:sum)",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Machines outside any set",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "1 if a ClusterAutoscaler has nothing to scale, or has not scaled for a week.",
              "format": "short",
              "id": 18,
              "span": 3,
              "targets": [
                {
                  "expr": "mapi_cloudscale:autoscaler_unused:bool",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Autoscaler unused",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "id": 19,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (name) (mapi_cloudscale:remediations:increase1h)",
                  "instant": false,
                  "legendFormat": "{{name}}",
                  "refId": "A"
                }
              ],
              "title": "Remediations in the last hour",
              "type": "graph",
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
              "description": "",
              "id": 20,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (source, machineset) (mapi_cloudscale:silent_cleanups:increase1h)",
                  "instant": false,
                  "legendFormat": "{{machineset}} ({{source}})",
                  "refId": "A"
                }
              ],
              "title": "Machines removed without a Node in the last hour",
              "type": "graph",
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
          ],
          "showTitle": true,
          "title": "Health checks and autoscaling"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "id": 21,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": true,
              "targets": [
                {
                  "expr": "60 * sum by (outcome) (rate(mapi_cloudscale_cloud_requests_total[5m]))",
                  "instant": false,
                  "legendFormat": "{{outcome}}",
                  "refId": "A"
                }
              ],
              "title": "Requests a minute by outcome",
              "type": "graph",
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
              "description": "",
              "id": 22,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "histogram_quantile(0.9, sum by (route, le) (rate(mapi_cloudscale_cloud_request_duration_seconds_bucket[5m])))",
                  "instant": false,
                  "legendFormat": "{{route}}",
                  "refId": "A"
                }
              ],
              "title": "Request duration, 90th percentile",
              "type": "graph",
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "description": "",
              "id": 23,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "60 * sum by (verb, outcome) (rate(mapi_cloudscale_operations_total[5m])) > 0",
                  "instant": false,
                  "legendFormat": "{{verb}} {{outcome}}",
                  "refId": "A"
                }
              ],
              "title": "Actuator calls a minute",
              "type": "graph",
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
              "description": "",
              "id": 24,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "min by (secret, access) (mapi_cloudscale_token_healthy)",
                  "instant": false,
                  "legendFormat": "{{secret}} {{access}}",
                  "refId": "A"
                }
              ],
              "title": "Token accepted",
              "type": "graph",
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
              "description": "",
              "id": 25,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "max by (secret) (mapi_cloudscale_inventory_age_seconds)",
                  "instant": false,
                  "legendFormat": "{{secret}}",
                  "refId": "A"
                }
              ],
              "title": "Age of the server list",
              "type": "graph",
              "yaxes": [
                {
                  "format": "s",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            },
            {
              "description": "",
              "id": 26,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "sum(rate(mapi_cloudscale_cloud_throttle_wait_seconds_total[5m]))",
                  "instant": false,
                  "legendFormat": "requests waiting for the budget",
                  "refId": "A"
                },
                {
                  "expr": "sum(mapi_cloudscale_cloud_throttled)",
                  "instant": false,
                  "legendFormat": "tokens paused",
                  "refId": "B"
                }
              ],
              "title": "Throttling",
              "type": "graph",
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
          ],
          "showTitle": true,
          "title": "Cloud API"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "format": "short",
              "id": 27,
              "span": 3,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_cloud_vcpus{owner=\"cluster\"})",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "vCPUs",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "bytes",
              "id": 28,
              "span": 3,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_cloud_memory_bytes{owner=\"cluster\"})",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Memory",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "bytes",
              "id": 29,
              "span": 3,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_cloud_root_disk_bytes{owner=\"cluster\"})",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Root disks",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "format": "short",
              "id": 30,
              "span": 3,
              "targets": [
                {
                  "expr": "sum(mapi_cloudscale_cloud_gpus{owner=\"cluster\"})",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "GPUs",
              "type": "singlestat",
              "valueName": "current"
            },
            {
              "description": "",
              "id": 31,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": true,
              "targets": [
                {
                  "expr": "sum by (flavor) (mapi_cloudscale_cloud_servers{owner=\"cluster\"})",
                  "instant": false,
                  "legendFormat": "{{flavor}}",
                  "refId": "A"
                }
              ],
              "title": "Servers by flavor",
              "type": "graph",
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
              "description": "",
              "id": 32,
              "span": 6,
              "styles": [
                {
                  "alias": "zone",
                  "pattern": "zone",
                  "type": "string"
                },
                {
                  "alias": "flavor",
                  "pattern": "flavor",
                  "type": "string"
                },
                {
                  "alias": "state",
                  "pattern": "state",
                  "type": "string"
                },
                {
                  "alias": "Servers",
                  "decimals": 0,
                  "pattern": "Value #A",
                  "type": "number",
                  "unit": "short"
                }
              ],
              "targets": [
                {
                  "expr": "sum by (zone, flavor, state) (mapi_cloudscale_cloud_servers{owner=\"cluster\"})",
                  "format": "table",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Servers by zone and state",
              "type": "table"
            }
          ],
          "showTitle": true,
          "title": "Cloud inventory of this cluster"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "id": 33,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (machineset, check) (mapi_cloudscale_machineset_preflight_problems)",
                  "instant": false,
                  "legendFormat": "{{machineset}} {{check}}",
                  "refId": "A"
                }
              ],
              "title": "Preflight problems by MachineSet",
              "type": "graph",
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
              "description": "",
              "id": 34,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "min by (check) (mapi_cloudscale_companions_healthy)",
                  "instant": false,
                  "legendFormat": "{{check}}",
                  "refId": "A"
                }
              ],
              "title": "Companion controllers healthy",
              "type": "graph",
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
          ],
          "showTitle": true,
          "title": "Ready to scale"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "id": 35,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (pool) (mapi_cloudscale_pool_members)",
                  "instant": false,
                  "legendFormat": "{{pool}}",
                  "refId": "A"
                }
              ],
              "title": "Enabled members by pool",
              "type": "graph",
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
              "description": "",
              "id": 36,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": true,
              "targets": [
                {
                  "expr": "sum by (state) (mapi_cloudscale_pool_machines)",
                  "instant": false,
                  "legendFormat": "{{state}}",
                  "refId": "A"
                }
              ],
              "title": "Machines with pools",
              "type": "graph",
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
              "description": "",
              "id": 37,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "round(sum by (reason) (increase(mapi_cloudscale_volume_waits_abandoned_total[1h])))",
                  "instant": false,
                  "legendFormat": "{{reason}}",
                  "refId": "A"
                }
              ],
              "title": "Servers deleted with data volumes attached, per hour",
              "type": "graph",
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
          ],
          "showTitle": true,
          "title": "Load balancer pools and data volumes"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "Machines that need replacing to get what their template asks for.",
              "id": 38,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": true,
              "targets": [
                {
                  "expr": "max by (machineset) (mapi_cloudscale_machineset_outdated_machines)",
                  "instant": false,
                  "legendFormat": "{{machineset}}",
                  "refId": "A"
                }
              ],
              "title": "Outdated Machines",
              "type": "graph",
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
              "description": "",
              "id": 39,
              "span": 4,
              "styles": [
                {
                  "alias": "machineset",
                  "pattern": "machineset",
                  "type": "string"
                },
                {
                  "alias": "field",
                  "pattern": "field",
                  "type": "string"
                },
                {
                  "alias": "from",
                  "pattern": "from",
                  "type": "string"
                },
                {
                  "alias": "Machines",
                  "decimals": 0,
                  "pattern": "Value #A",
                  "type": "number",
                  "unit": "short"
                }
              ],
              "targets": [
                {
                  "expr": "max by (machineset, field, from) (mapi_cloudscale_machineset_drifted_machines)",
                  "format": "table",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Fields that differ",
              "type": "table"
            },
            {
              "description": "",
              "id": 40,
              "span": 4,
              "styles": [
                {
                  "alias": "machineset",
                  "pattern": "machineset",
                  "type": "string"
                },
                {
                  "alias": "state",
                  "pattern": "state",
                  "type": "string"
                },
                {
                  "alias": "Outdated",
                  "decimals": 0,
                  "pattern": "Value #A",
                  "type": "number",
                  "unit": "short"
                }
              ],
              "targets": [
                {
                  "expr": "max by (machineset, state) (mapi_cloudscale_rollout_state)\n* on (machineset) group_left () max by (machineset) (mapi_cloudscale_machineset_outdated_machines)",
                  "format": "table",
                  "instant": true,
                  "legendFormat": "",
                  "refId": "A"
                }
              ],
              "title": "Rolling replacements",
              "type": "table"
            }
          ],
          "showTitle": true,
          "title": "Drift and rolling replacement"
        },
        {
          "collapse": false,
          "panels": [
            {
              "description": "",
              "id": 41,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "sum by (machineset) (up{job=\"machine-host-exporter\"})",
                  "instant": false,
                  "legendFormat": "{{machineset}} up",
                  "refId": "A"
                },
                {
                  "expr": "max by (machineset) (mapi_cloudscale_host_exporter_targets)",
                  "instant": false,
                  "legendFormat": "{{machineset}} listed",
                  "refId": "B"
                }
              ],
              "title": "Hosts scraped",
              "type": "graph",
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
              "description": "",
              "id": 42,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "instance:node_cpu_utilisation:rate1m and on (instance) up{job=\"machine-host-exporter\"}",
                  "instant": false,
                  "legendFormat": "{{instance}}",
                  "refId": "A"
                }
              ],
              "title": "Host CPU in use",
              "type": "graph",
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
              "description": "",
              "id": 43,
              "legend": {
                "show": true
              },
              "span": 4,
              "stack": false,
              "targets": [
                {
                  "expr": "(1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes) and on (instance) up{job=\"machine-host-exporter\"}",
                  "instant": false,
                  "legendFormat": "{{instance}}",
                  "refId": "A"
                }
              ],
              "title": "Host memory in use",
              "type": "graph",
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
              "description": "",
              "id": 44,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "(1 - node_filesystem_avail_bytes / node_filesystem_size_bytes) and on (instance) up{job=\"machine-host-exporter\"}",
                  "instant": false,
                  "legendFormat": "{{instance}} {{mountpoint}}",
                  "refId": "A"
                }
              ],
              "title": "Host filesystems in use",
              "type": "graph",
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
              "description": "",
              "id": 45,
              "legend": {
                "show": true
              },
              "span": 6,
              "stack": false,
              "targets": [
                {
                  "expr": "instance:node_network_receive_bytes:rate:sum and on (instance) up{job=\"machine-host-exporter\"}",
                  "instant": false,
                  "legendFormat": "{{instance}} in",
                  "refId": "A"
                },
                {
                  "expr": "instance:node_network_transmit_bytes:rate:sum and on (instance) up{job=\"machine-host-exporter\"}",
                  "instant": false,
                  "legendFormat": "{{instance}} out",
                  "refId": "B"
                }
              ],
              "title": "Host network, bytes a second",
              "type": "graph",
              "yaxes": [
                {
                  "format": "bytes",
                  "min": 0
                },
                {
                  "format": "short",
                  "show": false
                }
              ]
            }
          ],
          "showTitle": true,
          "title": "Exporters on the hosts"
        }
      ],
      "schemaVersion": 14,
      "tags": [
        "machine-api",
        "cloudscale"
      ],
      "templating": {
        "list": []
      },
      "time": {
        "from": "now-6h",
        "to": "now"
      },
      "timezone": "browser",
      "title": "Machine API / cloudscale.ch",
      "uid": "machine-api-provider-cloudscale"
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/name: machine-api-provider-cloudscale
    console.openshift.io/dashboard: "true"
  name: machine-api-provider-cloudscale-dashboard
  namespace: openshift-config-managed
