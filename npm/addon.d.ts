export declare function version(): string
export declare function fleetTools(): Record<string, { description: string, parameters: any }>
