from errorhub_client.connection import Connection


class CaseRoutes(Connection):
    pass
