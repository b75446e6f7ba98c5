// A page that shows one dashboard with Perses' own components. Perses' server and its built UI are not needed.
import { CssBaseline, ThemeProvider, Typography } from '@mui/material';
import { ChartsProvider, SnackbarProvider, generateChartsTheme, getTheme } from '@perses-dev/components';
import { ViewDashboard } from '@perses-dev/dashboards';
import { PluginRegistry, dynamicImportPluginLoader } from '@perses-dev/plugin-system';
import * as prometheus from '@perses-dev/prometheus-plugin';
import * as stat from '@perses-dev/stat-chart-plugin';
import * as table from '@perses-dev/table-plugin';
import * as graph from '@perses-dev/timeseries-chart-plugin';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { BrowserRouter } from 'react-router-dom';
import { QueryParamProvider } from 'use-query-params';
import { ReactRouter6Adapter } from 'use-query-params/adapters/react-router-6';

const { dashboard, prometheusURL } = window.shown;

const datasource = {
  kind: 'GlobalDatasource',
  metadata: { name: 'prometheus' },
  spec: {
    default: true,
    plugin: { kind: 'PrometheusDatasource', spec: { directUrl: prometheusURL, scrapeInterval: '1s' } },
  },
};
const datasourceApi = {
  getDatasource: async () => undefined,
  getGlobalDatasource: async () => datasource,
  listDatasources: async () => [],
  listGlobalDatasources: async () => [datasource],
};
const plugins = dynamicImportPluginLoader(
  [prometheus, stat, table, graph].map((plugin) => ({
    resource: plugin.getPluginModule(),
    importPlugin: async () => plugin,
  })),
);
const theme = getTheme('light');
// Without the padding, the time labels touch each other.
const chartsTheme = generateChartsTheme(theme, { echartsTheme: { timeAxis: { axisLabel: { padding: [0, 8, 8, 8] } } } });
const queries = new QueryClient({ defaultOptions: { queries: { retry: false, refetchOnWindowFocus: false } } });

// For draw.js, which waits until nothing is loading, and fails on a query that did.
window.isLoading = () => queries.isFetching() > 0;
window.failures = () => queries.getQueryCache().getAll().flatMap(({ state }) => (state.error ? [`${state.error}`] : []));

createRoot(document.getElementById('root')).render(
  <ThemeProvider theme={theme}>
    <CssBaseline />
    <ChartsProvider chartsTheme={chartsTheme}>
      <SnackbarProvider>
        <QueryClientProvider client={queries}>
          <BrowserRouter>
            <QueryParamProvider adapter={ReactRouter6Adapter}>
              <PluginRegistry pluginLoader={plugins}>
                <ViewDashboard
                  dashboardResource={dashboard}
                  dashboardTitleComponent={<Typography variant="h2">{dashboard.spec.display.name}</Typography>}
                  datasourceApi={datasourceApi}
                  isReadonly
                />
              </PluginRegistry>
            </QueryParamProvider>
          </BrowserRouter>
        </QueryClientProvider>
      </SnackbarProvider>
    </ChartsProvider>
  </ThemeProvider>,
);
